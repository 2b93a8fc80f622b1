from playwright.sync_api import expect

from graphs.supervisor import team
from staffroom.terminal.conventions import table


def test_each_action_has_a_form_whose_fields_are_labelled_or_hidden():
    forms = table("forms")
    actions = {name: tool for name, tool in team.approvable().items() if tool.act}
    assert actions and not actions.keys() - forms["tools"].keys()
    for name, tool in actions.items():
        assert not tool.parameters["properties"].keys() - {*forms["tools"][name]["hidden"], *forms["labels"]}, name


def test_another_tools_arguments_go_back_in_their_own_form(visit):
    args = {"id": "7", "due": "2040-03-02T15:00:00-08:00", "day": "2040-03-02", "count": 2, "extra": {"a": 1}}
    page = visit()
    page.evaluate(
        """async args => {
            window.form = (await import('./fields.js')).argumentsForm({name: 'own', args}, {}, {}, 'Asia/Shanghai');
            document.querySelector('#column').append(form.node) }""",
        args,
    )
    expect(page.get_by_label("Due")).to_have_accessible_description("UTC-08:00")
    for label, text in {"Due": "2040-04-02T16:00", "Day": "2040-04-02", "Count": "3", "Extra": "{"}.items():
        page.get_by_label(label, exact=True).fill(text)
    assert page.evaluate("form.read()") is None
    expect(page.get_by_label("Extra")).to_be_focused()
    page.get_by_label("Extra").fill("[]")
    edited = {"due": "2040-04-02T16:00:00-08:00", "day": "2040-04-02", "count": 3, "extra": []}
    assert page.evaluate("form.read()") == args | edited


def test_a_wrapped_tools_form_keeps_its_names_and_every_digit(visit):
    args = '{"id":1234567890123456789,"body":"<b>x</b>","paths":[" a",""],"sizes":[],"constructor":"a"}'
    properties = {"sizes": {"items": {"anyOf": [{"type": "integer"}]}}, "parent": {"type": "integer"}, "any": True}
    page = visit()
    page.evaluate(
        """async ([text, schema]) => {
            const request = {name: 'send_email', args: (await import('./json.js')).parsed(text)};
            window.form = (await import('./fields.js')).argumentsForm(request, schema, {}, 'UTC');
            document.querySelector('#column').append(form.node);
            form.node.querySelector('details').open = true }""",
        [args, {"x-wrapped": True, "properties": properties}],
    )
    expect(page.get_by_label("body", exact=True)).to_have_value("<b>x</b>")
    for label, text in {"paths": '[" b",""]', "sizes": "[1]", "parent": "9234567890123456781"}.items():
        page.get_by_label(label, exact=True).fill(text)
    edited = args.replace('" a"', '" b"').replace("[]", "[1]").replace("}", ',"parent":9234567890123456781}')
    assert page.evaluate("JSON.stringify(form.read())") == edited
