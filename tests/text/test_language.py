import pytest

from staffroom.language import language_of

CHINESE = "各位同事，请注意：我们下周三的会议改到了下午三点，请大家提前准备好材料。\n如有问题请告诉我。" * 3
ENGLISH = "Dear all,\nPlease note that our meeting has moved to 3 pm.\nCan you bring the figures with you?\n" * 3


@pytest.mark.parametrize(
    "text",
    [
        "Hello",
        "What's on tomorrow?",
        "WHAT IS ON TODAY",
        "Email 王小明",
        "Cancel 和王小明的会议",
        "Tell 欧阳娜娜 hi",
        "Invite 王小明、李华、张伟、赵六和欧阳娜娜",
        "王小明 needs the report",
        "Lunch with 阿依古丽·买买提",
        "Book 北京全聚德烤鸭店",
        "Weather in 乌鲁木齐?",
        "What does 我不知道你在说什么 mean?",
        "Translate 今天天气很好，我们去公园吧",
        'Reply "好的，我明天下午三点到，请你把材料准备好"',
        f"Translate: {CHINESE}",
        f"Send this to Li:\n{CHINESE}",
        f"Summarise this\n\n{CHINESE}",
        f"{CHINESE}\n\nWhat does this say?",
        f"{CHINESE}\n\nPut it in my calendar",
        "Fix it\n```\n# 这是我的代码，请不要改\n```",
        "明日の天気はどうですか",
        pytest.param(f"Translate: {CHINESE * 3000}", id="long"),
    ],
)
def test_english(text):
    assert language_of(text) == "en"


@pytest.mark.parametrize(
    "text",
    [
        "你好",
        "好的",
        "周五",
        "北京天气",
        "抄送 Will Smith and Mark Lee",
        "给 Alice Smith、Bob Jones、Carol White、Dan Brown 和 Eve Black 发邮件",
        "Alice Smith 和 Will Jones 明天有空吗",
        "帮我 book 一个 meeting",
        "email 发给王小明了吗",
        "deadline是什么时候",
        "how are you doing today 是什么意思",
        "把 the quick brown fox jumps over the lazy dog 翻译成中文",
        "搜索 best way to learn the piano",
        "介绍《The Lord of the Rings》",
        "打开 https://example.com/how-to-do-all-of-the-things",
        "明天 10:30 和 raj@example.com 开会",
        f"翻译：{ENGLISH}",
        f"给 Bob 发邮件：{ENGLISH}",
        f"{ENGLISH}\n帮我回复",
        f"{ENGLISH}\n加到日历",
        "哪里错了\n```python\nfor row in rows:\n    print(row)\n```",
    ],
)
def test_chinese(text):
    assert language_of(text) == "zh"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ok",
        "OK!",
        "yes",
        "3pm",
        "2 + 3",
        "👍",
        "Alice Smith",
        "王小明",
        "欧阳娜娜",
        "https://a.example/b",
        "a@b.org",
    ],
)
def test_no_words_to_go_by(text):
    assert language_of(text) is None
