// The page's own words and dates, in the language of the open group.
//
// A time is a count of minutes, and a day a count of days, since 1970 on the report's wall clock. Both are
// formatted as UTC, so that readers in every zone see the same ones.

const MINUTES_A_DAY = 1440;
const LOCALES = { en: "en-GB", zh: "zh-CN" };
const DATE_STYLES = {
  day: { weekday: "short", day: "numeric", month: "short", year: "numeric" },
  "short day": { weekday: "short", day: "numeric", month: "short" },
  date: { day: "numeric", month: "short", year: "numeric" },
  short: { day: "numeric", month: "short" },
  month: { month: "long", year: "numeric" },
  "short month": { month: "short", year: "numeric" },
};

const phrasebooks = JSON.parse(byId("words").textContent);
const dateFormats = new Map();

/** A phrase with its values filled in. English has a second form, after a bar, for a count of one. */
function say(key, values = {}) {
  const forms = phrasebooks[document.documentElement.lang][key].split("|");
  const form = forms.at(values.count === 1 ? -1 : 0);
  return form.replace(/\{(\w+)[^}]*\}/g, (_, name) => values[name].toLocaleString("en"));
}

const joined = (...facts) => facts.filter(Boolean).join(" · ");

const dateOf = (day) => new Date(day * MINUTES_A_DAY * 60000);
const dayOf = (date) => Math.floor(date / (MINUTES_A_DAY * 60000));
const isoDay = (day) => dateOf(day).toISOString().slice(0, 10);
const clock = (minute) => (minute === null ? "" : new Date(minute * 60000).toISOString().slice(11, 16));

function dateFormat(style) {
  const locale = LOCALES[document.documentElement.lang];
  const key = `${locale} ${style}`;
  if (!dateFormats.has(key)) {
    dateFormats.set(key, new Intl.DateTimeFormat(locale, { ...DATE_STYLES[style], timeZone: "UTC" }));
  }
  return dateFormats.get(key);
}

function formatDay(day, style = "day") {
  return day === null ? "" : dateFormat(style).format(dateOf(day)).replace("日周", "日 周");
}

const inOneYear = (...days) => new Set(days.map((day) => dateOf(day).getUTCFullYear())).size === 1;

function formatDays(first, last, withYear = true) {
  if (first === last) return formatDay(first, withYear ? "day" : "short day");
  const style = withYear ? "date" : "short";
  if (document.documentElement.lang === "en") return dateFormat(style).formatRange(dateOf(first), dateOf(last));
  // Intl writes Chinese ranges with slashes, unlike single dates.
  return `${formatDay(first, style)} – ${formatDay(last, inOneYear(first, last) ? "short" : style)}`;
}

/** A message's time, with as much of its date as tells it from the other messages of a period. */
function when(message, { first, last }) {
  if (message.day === null) return "";
  if (first === message.day && last === message.day) return clock(message.minute);
  return `${formatDay(message.day, inOneYear(first, last, message.day) ? "short" : "date")} ${clock(message.minute)}`;
}
