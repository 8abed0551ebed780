// Periods: {unit, first, last}, with both days included.
//
// In the address a period is 2026-05-12, 2026-W20, 2026-05, 2026-05-01..2026-05-09 or all.

const UNITS = ["day", "week", "month", "range", "all"];

const mondayOf = (day) => day - ((dateOf(day).getUTCDay() + 6) % 7);
const parseDay = (text) => dayOf(new Date(`${text}T00:00Z`));

/** The day, week or month that holds a day. */
function periodAround(unit, day) {
  if (unit === "day") return { unit, first: day, last: day };
  if (unit === "week") return { unit, first: mondayOf(day), last: mondayOf(day) + 6 };
  const first = day - dateOf(day).getUTCDate() + 1;
  return { unit, first, last: first + 31 - dateOf(first + 31).getUTCDate() };
}

const wholeChat = (group) => ({ unit: "all", first: group.days[0] ?? null, last: group.days.at(-1) ?? null });

/** Null if the text names no period. */
function parsePeriod(text, group) {
  let period = null;
  if (text === "all" || !group.days.length) return wholeChat(group);
  if (/^\d{4}-\d\d-\d\d$/.test(text)) period = periodAround("day", parseDay(text));
  if (/^\d{4}-\d\d$/.test(text)) period = periodAround("month", parseDay(`${text}-01`));
  if (/^\d{4}-W\d\d$/.test(text)) {
    // By ISO 8601, 4 January is always in week 1.
    period = periodAround("week", parseDay(`${text.slice(0, 4)}-01-04`) + 7 * (text.slice(6) - 1));
  }
  if (/^[\d-]{10}\.\.[\d-]{10}$/.test(text)) {
    const days = text.split("..").map(parseDay);
    period = { unit: "range", first: Math.min(...days), last: Math.max(...days) };
  }
  return period && !Number.isNaN(period.first) ? period : null;
}

function periodKey({ unit, first, last }) {
  if (unit === "all") return "all";
  if (unit === "day") return isoDay(first);
  if (unit === "month") return isoDay(first).slice(0, 7);
  if (unit === "range") return `${isoDay(first)}..${isoDay(last)}`;
  const thursday = first + 3;
  const year = isoDay(thursday).slice(0, 4);
  const week = Math.floor((thursday - parseDay(`${year}-01-01`)) / 7) + 1;
  return `${year}-W${String(week).padStart(2, "0")}`;
}

function periodLabel({ unit, first, last }, withYear = true) {
  if (first === null) return say("all");
  return unit === "month" ? formatDay(first, "month") : formatDays(first, last, withYear);
}

/** A label that fits a phone's menu: without the year, if that is the year of the chat's last day. */
const menuLabel = (period, group) => periodLabel(period, !inOneYear(period.first, period.last, group.days.at(-1)));

/** A message of unknown time is only in the whole chat. */
const isIn = ({ unit, first, last }, { day }) => unit === "all" || (day !== null && day >= first && day <= last);

/** The days of a period on which somebody wrote. */
const activeDays = (group, { first, last }) => group.days.filter((day) => day >= first && day <= last);

/** The nearest period of the same length that has messages, before (step -1) or after (step 1); or null. */
function adjacentPeriod(group, { unit, first, last }, step) {
  const day = step < 0 ? group.days.findLast((other) => other < first) : group.days.find((other) => other > last);
  if (day === undefined) return null;
  if (unit !== "range") return periodAround(unit, day);
  const start = step < 0 ? day - (last - first) : day;
  return { unit, first: start, last: start + last - first };
}

/** The menus and arrows that choose the period. */
class PeriodPicker {
  constructor() {
    const choose = (period) => navigate({ period: periodKey(period), at: null, thread: null });
    byId("unit").onchange = () => choose(this.inUnit(byId("unit").value));
    byId("period").onchange = () => choose(parsePeriod(byId("period").value, this.group));
    byId("earlier").onclick = () => this.earlier && choose(this.earlier);
    byId("later").onclick = () => this.later && choose(this.later);
    byId("from").onchange = byId("to").onchange = ({ target }) => {
      // A year that is half typed is before `min`.
      if (!target.value || target.validity.rangeUnderflow) return;
      const day = parseDay(target.value);
      const { first, last } = this.period;
      const ends = target.id === "from" ? [day, Math.max(day, last)] : [Math.min(day, first), day];
      if (!Number.isNaN(day)) choose({ unit: "range", first: ends[0], last: ends[1] });
    };
  }

  inUnit(unit) {
    if (unit === "all") return wholeChat(this.group);
    if (unit === "range") return { ...this.period, unit };
    return periodAround(unit, activeDays(this.group, this.period).at(-1) ?? this.period.last);
  }

  show({ group, period }) {
    const listed = group === this.group && period.unit === this.period.unit;
    if (group !== this.group) setOptions(byId("unit"), UNITS.map((unit) => [unit, say(unit)]));
    Object.assign(this, { group, period });
    byId("periods").hidden = group.days.length < 2 && period.unit === "all";
    if (byId("periods").hidden) return;
    const { unit } = period;
    byId("unit").value = unit;
    byId("periods").dataset.unit = unit;
    for (const [id, step] of [["earlier", -1], ["later", 1]]) {
      this[id] = adjacentPeriod(group, period, step);
      // Not `disabled`, which would drop the focus.
      byId(id).setAttribute("aria-disabled", !this[id]);
    }
    if (unit === "range") this.showRange();
    else this.showMenu(listed);
  }

  showRange() {
    for (const [id, day] of [["from", this.period.first], ["to", this.period.last]]) {
      const min = `${isoDay(Math.min(this.group.days[0], this.period.first)).slice(0, 4)}-01-01`;
      // Setting either again would interrupt typing.
      if (byId(id).min !== min) byId(id).min = min;
      if (byId(id).value !== isoDay(day)) byId(id).value = isoDay(day);
    }
  }

  showMenu(listed) {
    const { group, period } = this;
    const menu = byId("period");
    menu.value = periodKey(period);
    if (listed && menu.value) return;
    const others = period.unit === "all" ? [] : group.days.map((day) => periodAround(period.unit, day));
    const periods = new Map([...others, period].map((other) => [other.first, other]));
    const latestFirst = [...periods.values()].sort((a, b) => b.first - a.first);
    setOptions(menu, latestFirst.map((other) => [periodKey(other), menuLabel(other, group)]));
    menu.value = periodKey(period);
  }
}
