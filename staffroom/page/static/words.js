// The page's own labels, as [English, Chinese].

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

const LABELS = {
  skip: ["Skip to the message box", "跳到输入框"],
  views: ["Views", "视图"],
  threads: ["Threads", "会话"],
  chat: ["Chat", "聊天"],
  work: ["Team", "团队"],
  newThread: ["New thread", "新会话"],
  untitled: ["Untitled", "未命名"],
  noThreads: ["Your threads will be kept here.", "你的会话会保存在这里。"],
  moreThreads: ["Older threads", "更早的会话"],
  today: ["Today", "今天"],
  remove: [(title) => `Delete “${title}”`, (title) => `删除“${title}”`],
  reallyRemove: [(title) => `Delete “${title}” for good?`, (title) => `永久删除“${title}”？`],
  rename: [(title) => `Rename “${title}”`, (title) => `重命名“${title}”`],
  threadName: ["Name of the thread", "会话名称"],
  search: ["Search threads", "搜索会话"],
  noMatch: ["No thread has those words.", "没有包含这些词的会话。"],
  welcome: ["What needs doing?", "今天要做些什么？"],
  message: ["Message", "消息"],
  placeholder: ["Ask for something…", "说说你需要什么…"],
  placeholderPaused: ["Decide above, or ask for something else…", "请在上方做决定，或提出别的请求…"],
  askWhom: ["Whom to ask", "交给谁"],
  files: ["Files", "文件"],
  upload: ["Upload", "上传"],
  uploading: [(name) => `Uploading ${name}…`, (name) => `正在上传 ${name}…`],
  tooLarge: [(most) => `It is larger than the limit of ${most} MB.`, (most) => `超过 ${most} MB 的上限。`],
  download: [(name) => `Download ${name}`, (name) => `下载 ${name}`],
  findFile: ["Find a file by name", "按名称查找文件"],
  noFiles: ["No files here.", "没有文件。"],
  moreFiles: ["Type a name to find older files.", "输入名称可查找更早的文件。"],
  send: ["Send", "发送"],
  stop: ["Stop", "停止"],
  you: ["You said:", "你说："],
  answer: ["Answer:", "回答："],
  earlier: ["Show earlier messages", "显示更早的消息"],
  unanswered: ["This ended before there was an answer.", "本轮在给出回答前已结束。"],
  stoppedEarly: ["Stopped. This is what had been finished.", "已停止。以上是已完成的部分。"],
  unchecked: ["⚠ Some figures above have no source or calculation.", "⚠ 以上部分数字没有来源或计算依据。"],
  goOn: ["Go on", "继续"],
  copy: ["Copy", "复制"],
  copied: ["Copied", "已复制"],
  planning: ["Thinking", "思考中"],
  acting: ["Carrying out your decision", "正在执行你的决定"],
  steps: [(n) => count(n, "step"), (n) => `${n} 个步骤`],
  calls: [(n) => count(n, "model call"), (n) => `${n} 次模型调用`],
  tokens: [(n) => count(n, "token"), (n) => `${n.toLocaleString("zh")} 词元`],
  seconds: [(n) => `${n.toFixed(n < 0.095 ? 2 : 1)} s`, (n) => `${n.toFixed(n < 0.095 ? 2 : 1)} 秒`],
  waiting: ["Waiting for your approval", "等待你的批准"],
  nothingYet: ["Nothing here has been done yet.", "以下操作尚未执行。"],
  decision: [(n) => `Decision on proposal ${n}`, (n) => `对第 ${n} 项的决定`],
  approve: ["Approve", "批准"],
  edit: ["Edit", "修改"],
  reject: ["Reject", "拒绝"],
  feedback: ["What should be different? Leave it empty to drop this.", "需要怎么改？留空则直接放弃。"],
  confirm: ["Confirm", "确认"],
  toApprove: [(n) => `${n} to go ahead`, (n) => `执行 ${n} 项`],
  toEdit: [(n) => `${n} to go ahead as edited`, (n) => `按修改执行 ${n} 项`],
  toReject: [(n) => `${n} to reject`, (n) => `拒绝 ${n} 项`],
  asProposed: ["Before your edit", "修改前"],
  back: ["Back", "返回"],
  asShown: ["Go ahead as the cards show?", "按卡片上的内容执行？"],
  withdraw: ["Drop your changes?", "放弃你的修改？"],
  withdrawHelp: [
    "A new message withdraws these proposals, and what you changed on them is lost.",
    "发送新消息会撤回这些待批准的操作，你在卡片上所做的修改也会丢失。",
  ],
  sendAnyway: ["Drop them and send", "放弃并发送"],
  unused: [
    "These proposals were answered somewhere else, so your changes here were not used.",
    "这些操作已在别处处理，你在这里的修改没有被采用。",
  ],
  dismiss: ["Dismiss", "知道了"],
  empty: ["This cannot be empty.", "此项不能为空。"],
  unfinishedTime: ["Give a whole date and time.", "请填写完整的日期和时间。"],
  endsEarly: ["The end must be after the start.", "结束时间必须晚于开始时间。"],
  unchanged: ["unchanged", "不变"],
  editsUnused: [
    "This approves the original, without your changes. Choose Edit to use them.",
    "这将批准原来的内容，不含你的修改。要使用修改，请选择“修改”。",
  ],
  lastDay: ["Last day", "最后一天"],
  moreFields: ["More fields", "更多字段"],
  onePerLine: ["one on each line", "每行一项"],
  notNumber: ["This must be a number.", "请输入数字。"],
  notJson: ["This must be valid JSON.", "必须是有效的 JSON。"],
  unknownPause: [
    "This pause is not an approval. Answer it in Studio or with the SDK.",
    "此暂停不是审批，请在 Studio 或 SDK 中回复。",
  ],
  organisation: ["Organisation", "组织"],
  peers: ["peers", "平级协作"],
  timeline: ["Timeline", "时间线"],
  noSteps: ["When work is handed over, each step appears here.", "任务交接后，每个步骤都会显示在这里。"],
  together: [(n) => `${n} at once`, (n) => `${n} 步并行`],
  previous: ["Previous step", "上一步"],
  next: ["Next step", "下一步"],
  position: [(n, of) => `${n} of ${of}`, (n, of) => `${n} / ${of}`],
  task: ["Task", "任务"],
  after: ["After", "依赖"],
  tools: ["Tools", "工具"],
  result: ["Result", "结果"],
  working: ["working", "进行中"],
  done: ["done", "已完成"],
  asked: ["has a question", "有问题要问"],
  moved: ["handed on", "已转交"],
  failed: ["failed", "失败"],
  broken: ["failed", "失败"],
  skipped: ["skipped", "已跳过"],
  stopped: ["stopped", "已停止"],
  yes: ["yes", "是"],
  no: ["no", "否"],
  none: ["none", "无"],
  offline: ["The server cannot be reached. Trying again…", "无法连接服务器，正在重试…"],
  overtaken: [
    "This thread has just moved on somewhere else, so nothing was sent. Have a look first.",
    "此会话刚在别处有了新进展，因此没有发送。请先查看。",
  ],
  undelivered: ["That did not reach the server. Try again.", "刚才的内容没有送达服务器，请重试。"],
  gone: ["The server has no such thread.", "服务器上没有这个会话。"],
  tokenTitle: ["This server needs its token", "此服务器需要令牌"],
  tokenHelp: [
    "Enter the value of STAFFROOM_TOKEN. It is kept for this tab only.",
    "请输入 STAFFROOM_TOKEN 的值，仅在此标签页中保存。",
  ],
  tokenRefused: ["The server refused that token. Try again.", "服务器拒绝了该令牌，请重试。"],
  token: ["Token", "令牌"],
  unlock: ["Continue", "继续"],
};

const chinese = navigator.language.toLowerCase().startsWith("zh");
export const language = chinese ? "zh-CN" : "en";

/** One of [English, Chinese]. */
export const inLanguage = (both) => both?.[Number(chinese)];

export function say(key, ...values) {
  const label = inLanguage(LABELS[key]) ?? key;
  return typeof label === "function" ? label(...values) : label;
}

/** `email_agent` as "Email agent". */
export const named = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export function labelPage() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = say(node.dataset.text);
  for (const node of document.querySelectorAll("[data-label]")) node.ariaLabel = say(node.dataset.label);
  document.getElementById("search").placeholder = say("search");
}
