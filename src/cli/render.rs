//! How things look on a terminal. Agents' text always stands behind a bar, so it cannot pass for ours.

use std::time::Duration;

use comfy_table::{ContentArrangement, Table, presets};

use crate::{
    domain::{
        access::identity::Class,
        jobs::{check::Check, landing::LandingStatus},
        spelling::short,
        talk::{
            checkpoint::Checkpoint,
            file::File,
            topic::{Comment, Topic},
        },
        tasks::inbox::Reason,
        text,
        time::Time,
    },
    room::{
        About, AgentView, Digest, EndpointView, FirstTries, Item, Mentioned, Spending, StatusLine, Tally, TaskLink,
    },
    system::clock,
};

pub const WAIVER: &str = "completes WITHOUT your approval of the result";

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    when_empty: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_header(header);
    table.set_width(textwrap::termwidth().try_into().unwrap_or(u16::MAX));
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| text::one_line(&text::reveal(&cell)))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    if table.is_empty() { when_empty.into() } else { table.trim_fmt() }
}

pub fn age(time: Time) -> String {
    time.age(clock::now())
}

/// How long it has been at work, or else how long its last run took. Empty if there was none.
pub fn time_taken(task: &StatusLine) -> String {
    let so_far = task.since.map(|since| clock::now().since(since).as_secs());
    let seconds = so_far.or(task.duration_ms.map(|duration| duration.div_ceil(1_000)));
    seconds.map(|seconds| humantime::format_duration(Duration::from_secs(seconds)).to_string()).unwrap_or_default()
}

pub fn work_under_way(tasks: &[StatusLine]) -> String {
    let row = |task: &StatusLine| {
        let doing = task.activity.as_ref().map(|line| format!(" │ {}", text::preview(line, 60))).unwrap_or_default();
        let agent = task.agent.clone().unwrap_or_default();
        [short(&task.id).into(), agent, time_taken(task), text::preview(&task.title, 60), task.state.clone() + &doing]
    };
    table(["WORKING", "AGENT", "FOR", "ON", "NOW"], tasks.iter().map(row), "Nothing is being worked on.")
}

/// In the machine's time zone.
pub fn moment(time: Time) -> String {
    clock::local(time).strftime("%F %T").to_string()
}

/// Wrapped here, because a line that the terminal wraps would start without its bar.
pub fn quote(body: &str) -> String {
    let width = textwrap::termwidth().clamp(20, 110);
    let options = textwrap::Options::new(width).initial_indent("  │ ").subsequent_indent("  │ ");
    textwrap::fill(&text::reveal(body).replace('\t', "    "), options) + "\n"
}

pub fn section(heading: &str, body: Option<&str>) -> String {
    body.map(|body| format!("\n{heading}\n{}", quote(body))).unwrap_or_default()
}

pub fn comes_with(others: &[TaskLink]) -> String {
    if others.is_empty() { String::new() } else { format!("  This work lands with it:\n{}", quote(&links(others))) }
}

pub fn item(item: &Item) -> String {
    let terms = item.terms.as_ref();
    let (id, steps) = match &item.about {
        About::Comment { topic_id, .. } if item.kind == Reason::Paused => (
            short(topic_id),
            vec!["topic show ID".into(), "topic comment ID --message '…'   (resumes its pushes)".into()],
        ),
        About::Comment { topic_id, .. } => (short(topic_id), vec!["topic show ID".into(), "dismiss ID".into()]),
        About::Agent { agent } => (agent.as_str(), vec!["connect ID".into(), "dismiss ID".into()]),
        About::Task { task_id, version, .. } => {
            let steps: &[&str] = match item.kind {
                Reason::Result
                    if terms.and_then(|terms| terms.check.as_ref()).is_some_and(|check| !check.has_passed()) =>
                {
                    &["show ID", "check ID", "approve ID --version N", "reject ID --note '…'"]
                }
                Reason::Proposal | Reason::Result => &["show ID", "approve ID --version N", "reject ID --note '…'"],
                Reason::Unlanded => &["diff ID", "land ID", "dismiss ID"],
                Reason::Blocked if terms.is_some_and(|terms| terms.is_unattended) => &["doctor"],
                Reason::Blocked if let Some(landing) = terms.and_then(|terms| terms.landing.as_ref()) => {
                    match landing.status {
                        LandingStatus::Blocked => &["show ID", "land ID", "dismiss ID"],
                        _ => &["show ID", "dismiss ID"],
                    }
                }
                Reason::Question => &["answer ID --note '…'"],
                Reason::Blocked if item.terms.as_ref().is_some_and(|terms| terms.after.is_empty()) => {
                    &["reassign ID --to NAME", "cancel ID"]
                }
                Reason::Blocked => &["reassign ID --no-dependencies", "edit ID --depends-on …", "cancel ID"],
                Reason::Stalled | Reason::Failed => &["reassign ID", "cancel ID"],
                _ => &[],
            };
            (
                short(task_id),
                steps.iter().map(|step| step.replace("--version N", &format!("--version {version}"))).collect(),
            )
        }
    };
    let waives =
        item.kind == Reason::Proposal && matches!(item.about, About::Task { requires_completion_approval: false, .. });
    let mut block =
        format!("{} {id} from {}, {}\n", item.kind.to_string().to_uppercase(), item.actor, age(item.created_at));
    block += &quote(format!("{}\n{}", text::one_line(&item.title), item.text).trim_end());
    if let About::Task { warning: Some(warning), .. } = item.about {
        block += &format!("  {warning}\n");
    }
    if let Some(terms) = &item.terms {
        block += &match terms.step_count {
            0 => format!(
                "  For {}{}.\n",
                terms.assigned_to,
                terms.review_by.as_ref().map(|name| format!(", reviewed by {name}")).unwrap_or_default()
            ),
            count => format!("  A plan of {count} steps.\n"),
        };
        if terms.has_change && matches!(item.kind, Reason::Result | Reason::Unlanded) {
            block += &format!("  Check: {}.\n", terms.check.as_ref().map_or("not checked".into(), Check::summary));
            block.extend(terms.check.as_ref().and_then(Check::caution).map(|caution| quote(&caution)));
        }
        block.extend(terms.landing.as_ref().and_then(|landing| landing.url.as_deref()).map(quote));
        block.extend(
            terms.preview.accepting.as_ref().map(|what| format!("  If you approve: {}.\n", text::reveal(what))),
        );
        block += &comes_with(&terms.preview.comes_with);
        if !terms.after.is_empty() {
            block += &format!("  After:\n{}", quote(&links(&terms.after)));
        }
        if !terms.covered_by.is_empty() && item.kind == Reason::Proposal {
            block += &format!("  These workers may take it, on their machines: {}.\n", terms.covered_by.join(", "));
        }
    }
    block.extend(waives.then(|| format!("  This task {WAIVER}.\n")));
    block.extend(steps.iter().map(|step| format!("  agent-bridge {}\n", step.replace("ID", id))));
    block
}

pub fn topics(topics: &[Topic]) -> String {
    let row = |topic: &Topic| {
        [
            short(&topic.id).into(),
            topic.status.to_string(),
            topic.created_by.clone(),
            age(topic.updated_at),
            topic.title.clone(),
        ]
    };
    table(
        ["ID", "STATUS", "OPENED BY", "ACTIVE", "TITLE"],
        topics.iter().map(row),
        "No topics. `agent-bridge topic open` starts one.",
    )
}

pub fn topic(topic: &Topic) -> String {
    format!(
        "Topic {} ({}), opened by {} {}\n{}",
        topic.id,
        topic.status,
        topic.created_by,
        age(topic.created_at),
        quote(&topic.title)
    )
}

pub fn comment(comment: &Comment) -> String {
    let Comment { id, actor, provider, role, .. } = comment;
    let role = if role == actor { String::new() } else { format!(" as {role}") };
    let reply = comment.reply_to.map(|to| format!(", in reply to #{to}")).unwrap_or_default();
    format!("#{id} {actor} ({provider}){role}, {}{reply}\n{}", age(comment.created_at), quote(&comment.body))
}

pub fn checkpoint(checkpoint: &Checkpoint) -> String {
    let Checkpoint { id, role, actor, provider, .. } = checkpoint;
    let names = ["Summary", "Next action", "Blockers", "Artifacts"];
    let parts: String = names
        .into_iter()
        .zip(checkpoint.texts())
        .filter_map(|(name, (_, body))| Some(format!("  {name}\n{}", quote(body?))))
        .collect();
    format!("Checkpoint {id} of {role}, by {actor} ({provider}), {}\n{parts}", age(checkpoint.created_at))
}

pub fn agents<'a>(agents: impl IntoIterator<Item = &'a AgentView>) -> String {
    let row = |agent: &AgentView| {
        let identity = &agent.identity;
        let seen = if identity.revoked { "revoked".into() } else { agent.last_seen.map_or("never".into(), age) };
        let mut role = agent.worker_state().map_or(identity.acts_as().into(), |state| format!("worker ({state})"));
        role.extend(agent.duties().iter().map(|duty| format!(", {duty}")));
        [identity.name.clone(), identity.provider.clone(), role, seen]
    };
    let agents =
        agents.into_iter().filter(|agent| agent.identity.class != Class::Owner || agent.identity.token_hash.is_some());
    table(["NAME", "PROVIDER", "ROLE", "LAST SEEN"], agents.map(row), "")
}

pub fn endpoints(endpoints: &[EndpointView]) -> String {
    let row = |each: &EndpointView| {
        [short(&each.id).into(), each.identity.clone(), each.gets.into(), each.to.clone(), each.state()]
    };
    table(
        ["ENDPOINT", "OF", "GETS", "TO", "STATE"],
        endpoints.iter().map(row),
        "No notices are sent. `agent-bridge notify add URL` starts them.",
    )
}

/// Blocks of text with a blank line between them.
pub fn blocks<T>(items: &[T], block: impl Fn(&T) -> String, when_empty: &str) -> String {
    if items.is_empty() { when_empty.into() } else { items.iter().map(block).collect::<Vec<_>>().join("\n") }
}

/// One on each line.
pub fn links(links: &[TaskLink]) -> String {
    let line = |link: &TaskLink| format!("{} ({}) {}", short(&link.id), link.status, text::one_line(&link.title));
    links.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn files(files: &[File]) -> String {
    let line = |file: &File| {
        format!("{} {} ({}, {} bytes, from {})", short(&file.id), file.name, file.media_type, file.bytes, file.actor)
    };
    section("Files", Some(&*files.iter().map(line).collect::<Vec<_>>().join("\n")).filter(|_| !files.is_empty()))
}

fn tallies(heading: &str, tallies: &[Tally]) -> String {
    let row = |tally: &Tally| {
        let Tally { name, jobs, usage, .. } = tally;
        let [input, output] = [usage.input_tokens, usage.output_tokens].map(|count| tally.shown(count.to_string()));
        let cost = usage.cost_usd.map_or("-".into(), |cost| format!("${cost:.4}"));
        [name.clone(), jobs.to_string(), input, output, cost]
    };
    table([heading, "JOBS", "TOKENS IN", "TOKENS OUT", "STATED COST"], tallies.iter().map(row), "")
}

pub fn spending(spending: &Spending) -> String {
    let row = |each: &FirstTries| [each.name.clone(), each.checks.to_string(), each.reviews.to_string()];
    let first_tries =
        table(["AGENT", "PASSED THE FIRST CHECK", "PASSED THE FIRST REVIEW"], spending.first_tries.iter().map(row), "");
    let opening = if spending.total.jobs == 0 { "No worker has ended a job since" } else { "Since" };
    let ending = if spending.total.jobs == 0 { "." } else { "" };
    let parts = [
        format!("{opening} {}{ending}", moment(spending.since)),
        tallies("AGENT", &spending.by_agent),
        tallies("PLAN", &spending.by_plan),
        first_tries,
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn digest(digest: &Digest) -> String {
    /// Of each list, so that it stays one screen.
    const NEWEST: usize = 10;
    let lines = |heading: &str, lines: Vec<String>| {
        let shown = lines[lines.len().saturating_sub(NEWEST)..].join("\n");
        let count = if lines.len() > NEWEST {
            format!("{}, the last {NEWEST} shown", lines.len())
        } else {
            lines.len().to_string()
        };
        if lines.is_empty() { String::new() } else { format!("\n{heading} ({count})\n{}", quote(&shown)) }
    };
    let title = |title: &str| text::preview(&text::one_line(title), 60);
    let mut page = format!("Since {}\n", moment(digest.since));
    for (heading, mentioned) in digest.sections() {
        let line = |each: &Mentioned| format!("{} {}: {}", short(&each.id), title(&each.title), each.what);
        page += &lines(heading, mentioned.iter().map(line).collect());
    }
    let spent = digest.spent.by_agent.iter().map(|tally| {
        let bound = if tally.uncounted_jobs > 0 && tally.usage.has_tokens() { "over " } else { "" };
        format!("{}: {} jobs, {bound}{}", tally.name, tally.jobs, tally.usage)
    });
    page += &lines("Spent", spent.collect());
    let waiting = digest
        .waiting
        .iter()
        .rev()
        .map(|item| format!("{} {}: {}", short(item.about.id()), title(&item.title), item.kind));
    page += &lines("Waits for you", waiting.collect());
    page + if digest.waiting.is_empty() {
        "\nNothing waits for you."
    } else {
        "\n`agent-bridge inbox` has the commands."
    }
}
