// The settings screen's labels, as [English, Chinese].

import { inLanguage } from "./words.js";

const WORDS = {
  settings: ["Settings", "设置"],
  close: ["Close", "关闭"],
  back: ["Back", "返回"],
  model: ["Model", "模型"],
  noModel: [
    "Staffroom needs a language model. Paste a key, or point it to a server of your own.",
    "Staffroom 需要一个语言模型。请粘贴密钥，或填写你自己的服务器。",
  ],
  savedUnused: [(name) => `Saved here: ${name}`, (name) => `这里保存的是：${name}`],
  accounts: ["Mail and calendars", "邮箱和日历"],
  noAccounts: ["Connect an account to ask about your own mail and meetings.", "连接账户后，就可以询问自己的邮件和日程。"],
  memory: ["What is remembered", "记住的内容"],
  noMemory: ["Nothing yet. Say in the chat: “Remember that I live in Leeds.”", "还没有。可以在对话中说：“记住我住在杭州。”"],
  forget: ["Forget", "忘记"],
  forgotten: [(key) => `Forgotten: ${key}`, (key) => `已忘记：${key}`],
  change: ["Change", "修改"],
  remove: ["Remove", "移除"],
  reallyRemove: ["Yes, remove it", "确认移除"],
  removeHelp: [
    "Its saved password, key or sign-in is deleted, with the copies kept here. Mail and events stay on their servers.",
    "保存的密码、密钥或登录信息以及本机的副本会被删除。邮件和日程仍保留在服务器上。",
  ],
  removedElsewhere: ["That account has already been removed.", "该账户已被移除。"],
  again: ["Connect again", "重新连接"],
  connect: ["Try it and save", "测试并保存"],
  save: ["Save", "保存"],
  trying: ["Trying it…", "正在测试…"],
  signIn: ["Sign in", "登录"],
  goSignIn: [(vendor) => `Continue at ${vendor}`, (vendor) => `前往 ${vendor} 继续`],
  signingIn: [
    "Sign in with a browser on the machine that runs Staffroom, then come back here.",
    "请在运行 Staffroom 的电脑上用浏览器登录，然后回到这里。",
  ],
  cutOff: ["The server stopped answering before the sign-in ended.", "登录结束前，服务器已停止响应。"],
  more: ["More options", "更多选项"],
  hasMail: ["mail", "邮件"],
  hasCalendar: ["calendar", "日历"],

  addMail: ["Mail with a password", "邮箱（用密码）"],
  google: ["Google", "Google"],
  microsoft: ["Microsoft", "Microsoft"],
  addCalendar: ["CalDAV calendar", "CalDAV 日历"],
  addSubscription: ["Calendar subscription", "日历订阅"],

  provider: ["Provider", "服务商"],
  deepseek: ["DeepSeek", "DeepSeek"],
  openai: ["OpenAI, or another with its API", "OpenAI 或兼容其接口的服务"],
  anthropic: ["Anthropic", "Anthropic"],
  google_genai: ["Gemini", "Gemini"],
  ollama: ["Ollama", "Ollama"],
  local: ["Another local server", "其他本地服务器"],
  key: ["API key", "API 密钥"],
  modelName: ["Model name", "模型名称"],
  url: ["Server address", "服务器地址"],
  address: ["Mail address", "邮件地址"],
  password: ["Password", "密码"],
  user: ["User name", "用户名"],
  imap: ["IMAP server", "IMAP 服务器"],
  smtp: ["SMTP server", "SMTP 服务器"],
  caldav: ["CalDAV server", "CalDAV 服务器"],
  feed: ["Address of the .ics file", ".ics 文件的地址"],
  name: ["Name for this account", "账户名称"],
  nameExample: ["such as work", "例如：工作"],
  aliases: ["Your other addresses here, with commas between", "此账户的其他地址，用逗号分隔"],
  first: ["Put it before the other saved accounts", "排在其他已保存的账户之前"],
  client_id: ["Client id", "客户端 ID"],
  client_secret: ["Client secret", "客户端密钥"],
  asSaved: ["empty: the saved one", "留空则用已保存的"],
  tenant: ["Tenant, if the app is only for your organisation", "租户（应用仅限本组织时填写）"],
  googleHelp: [
    "You sign in through an app of your own. At console.cloud.google.com, make a project and enable the Google " +
      "Calendar API. Set its consent screen to In production, and create an OAuth client of the type Desktop app.",
    "登录要通过你自己的应用。请在 console.cloud.google.com 新建项目并启用 Google Calendar API，" +
      "把同意屏幕设为“正式版”，再创建“桌面应用”类型的 OAuth 客户端。",
  ],
  microsoftHelp: [
    "You sign in through an app of your own. At entra.microsoft.com, register an app for work and personal " +
      "accounts, as a public client with the redirect http://localhost. At work, an administrator must consent.",
    "登录要通过你自己的应用。请在 entra.microsoft.com 注册一个支持工作和个人账户的公共客户端应用，" +
      "重定向地址填 http://localhost。工作账户还需要管理员同意。",
  ],
};

export function say(key, ...values) {
  const label = inLanguage(WORDS[key]) ?? key;
  return typeof label === "function" ? label(...values) : label;
}
