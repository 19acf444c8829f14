//! Moving in from Agent Handoff Bridge 0.5: its records are replayed, oldest first, in one write.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::{
    domain::{
        access::{
            directory::Directory,
            identity::{Assignee, Caller, Identity, OWNER, ROOM},
            policy::Action,
            token::{self, Token},
        },
        error::{Result, error},
        id::{CheckpointId, ClaimId, CommentId},
        record::event::{Draft, Kind, Verb},
        secrets,
        talk::{
            checkpoint::Checkpoint,
            topic::{Comment, Topic, TopicStatus},
        },
        tasks::{Status, Task},
        time::Time,
    },
    room::{Issued, Room, access::agents},
    store::{Change, Legacy, OldEvent, OldTask, Tx},
};

#[derive(Serialize)]
pub struct MovedIn {
    pub topics: usize,
    pub comments: usize,
    pub checkpoints: usize,
    pub tasks: usize,
    #[serde(skip)]
    pub issued: Vec<Issued>,
    /// Records that hold what this room would have refused.
    #[serde(skip)]
    pub leaks: BTreeSet<Leak>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Leak {
    pub kind: Kind,
    pub id: String,
    pub secret: &'static str,
}

/// Indexes into the old records. At the same moment, the earlier variant goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Open(usize),
    Comment(usize),
    Close(usize),
    Checkpoint(usize),
    TaskEvent(usize, usize),
}

impl Room {
    /// `tokens` are the old `.env`'s values, by variable name. A new room takes those that it lacks from `chosen`.
    pub async fn move_in(
        &self,
        caller: &Caller,
        mut old: Legacy,
        tokens: HashMap<String, String>,
        chosen: impl Fn(&str) -> Option<String> + Send + 'static,
    ) -> Result<MovedIn> {
        let lease = self.limits.lease;
        let moving = self.write(caller, Action::Administer, move |tx, _| async move {
            tx.check_empty().await?;
            let mut change = tx.change();
            let (directory, issued) = adopt_identities(&tx, &mut change, &old, &tokens, chosen)?;
            let leaks = leaks(&old, &issued);
            let histories = histories(&mut old);
            replay(&mut change, &old, &histories, &directory, tx.now.plus(lease))?;
            let Legacy { topics, comments, checkpoints, tasks, .. } = old;
            Ok(change.yielding(MovedIn {
                topics: topics.len(),
                comments: comments.len(),
                checkpoints: checkpoints.len(),
                tasks: tasks.len(),
                issued,
                leaks,
            }))
        });
        let moved_in = moving.await?;
        // The import is committed, and its tokens must reach the owner.
        if let Err(cause) = self.reconsider_queue().await {
            tracing::warn!(%cause, "cannot mark the tasks that no agent can take");
        }
        Ok(moved_in)
    }
}

fn adopt_identities(
    tx: &Tx,
    change: &mut Change,
    old: &Legacy,
    tokens: &HashMap<String, String>,
    chosen: impl Fn(&str) -> Option<String>,
) -> Result<(Directory, Vec<Issued>)> {
    let old_token = |variable: &str| tokens.get(variable).filter(|token| !token.is_empty()).cloned();
    let mut identities = tx.directory.identities.clone();
    let mut roles = tx.directory.roles.clone();
    let mut issued = Vec::new();
    for identity in identities.iter_mut().filter(|identity| !identity.revoked) {
        let variable = token::variable(&identity.name);
        let Some(value) = old_token(&variable) else { continue };
        let token = Token::adopt(&variable, &value)?;
        identity.set_token(Some(&token));
        change.save_identity(Draft::new(OWNER, Verb::TokenRotated, Kind::Agent, &identity.name, tx.now), identity);
        issued.push(Issued { name: identity.name.clone(), token });
    }
    if identities.is_empty() {
        issued = agents::set_up(change, tx.now, crate::room::Team::Default, |variable| {
            old_token(variable).or_else(|| chosen(variable))
        })?;
        identities = Identity::defaults(tx.now);
        roles = identities.iter().filter_map(|identity| identity.role.clone()).collect();
    }
    for checkpoint in &old.checkpoints {
        if !roles.contains(&checkpoint.role) {
            let draft = Draft::new(OWNER, Verb::RoleAdded, Kind::Role, &checkpoint.role, tx.now);
            change.save_role(draft, &checkpoint.role, Some("Carry on from the newest checkpoint.".into()));
            roles.push(checkpoint.role.clone());
        }
    }
    Ok((Directory::new(identities, roles), issued))
}

fn leaks(old: &Legacy, issued: &[Issued]) -> BTreeSet<Leak> {
    let mut leaks = BTreeSet::new();
    let mut look = |kind, id: &dyn ToString, texts: &[&str]| {
        let text = texts.join("\n");
        let own = issued.iter().any(|each| text.contains(each.token.expose())).then_some(secrets::ROOM_TOKEN);
        let secret = own.or_else(|| secrets::find(&text, &Directory::default()));
        leaks.extend(secret.map(|secret| Leak { kind, id: id.to_string(), secret }));
    };
    fn or_empty(text: &Option<String>) -> &str {
        text.as_deref().unwrap_or_default()
    }
    old.topics.iter().for_each(|old| look(Kind::Topic, &old.id, &[&old.title]));
    old.comments.iter().for_each(|old| look(Kind::Comment, &old.id, &[&old.body]));
    for old in &old.checkpoints {
        let texts = [&old.summary, &old.next_action, or_empty(&old.blockers), or_empty(&old.artifacts)];
        look(Kind::Checkpoint, &old.id, &texts);
    }
    for old in &old.tasks {
        look(
            Kind::Task,
            &old.id,
            &[&old.title, &old.instructions, or_empty(&old.result), or_empty(&old.approval_note)],
        );
    }
    old.events.iter().for_each(|old| look(Kind::Task, &old.task_id, &[or_empty(&old.details)]));
    leaks
}

/// A task's events, and which of them hold its result and the owner's note.
struct History {
    events: Vec<OldEvent>,
    result: Option<usize>,
    note: Option<usize>,
}

/// Here a result or note is the details of its event. Where a crash of the old service lost that event, one stands in.
fn histories(old: &mut Legacy) -> Vec<History> {
    let mut by_task: HashMap<String, Vec<OldEvent>> = HashMap::new();
    for event in old.events.drain(..) {
        by_task.entry(event.task_id.clone()).or_default().push(event);
    }
    let history = |task: &OldTask| {
        let mut events = by_task.remove(&task.id).unwrap_or_default();
        let made_up = |actor: &str, action, created_at| OldEvent {
            task_id: task.id.clone(),
            actor: actor.into(),
            action,
            details: None,
            created_at,
        };
        if events.first().is_none_or(|first| first.action != Verb::Submitted) {
            events.insert(0, made_up(&task.created_by, Verb::Submitted, task.created_at));
        }
        let mut place = |text: &String, holds_it: &dyn Fn(&OldEvent) -> bool| {
            let at = events.iter().rposition(holds_it).unwrap_or_else(|| {
                events.push(made_up(ROOM, Verb::Imported, task.updated_at));
                events.len() - 1
            });
            events[at].details = Some(text.clone());
            at
        };
        let result = task
            .result
            .as_ref()
            .map(|text| place(text, &|event| event.action == Verb::ResultReported && event.details.is_none()));
        let note = task
            .approval_note
            .as_ref()
            .map(|text| place(text, &|event| event.actor == OWNER && event.details.as_ref() == Some(text)));
        History { events, result, note }
    };
    old.tasks.iter().map(history).collect()
}

/// By time, except that a clock that stepped back never puts a record before one that it follows.
fn steps(old: &Legacy, histories: &[History]) -> Vec<Step> {
    let mut timed = Vec::new();
    let mut latest: HashMap<&str, Time> = HashMap::new();
    let mut after = |streams: &[&'static str], id, time: Time| {
        let keys = || streams.iter().copied().chain([id]);
        let time = keys().filter_map(|key| latest.get(key).copied()).fold(time, Time::max);
        latest.extend(keys().map(|key| (key, time)));
        time
    };
    for (at, topic) in old.topics.iter().enumerate() {
        timed.push((after(&[], &topic.id, topic.created_at), Step::Open(at)));
    }
    for (at, comment) in old.comments.iter().enumerate() {
        timed.push((after(&["comments"], &comment.topic_id, comment.created_at), Step::Comment(at)));
    }
    for (at, topic) in old.topics.iter().enumerate().filter(|(_, topic)| topic.status == TopicStatus::Closed) {
        timed.push((after(&[], &topic.id, topic.updated_at), Step::Close(at)));
    }
    for (at, checkpoint) in old.checkpoints.iter().enumerate() {
        timed.push((after(&[], "checkpoints", checkpoint.created_at), Step::Checkpoint(at)));
    }
    for (at, (task, history)) in old.tasks.iter().zip(histories).enumerate() {
        for (nth, event) in history.events.iter().enumerate() {
            timed.push((after(&[], &task.id, event.created_at), Step::TaskEvent(at, nth)));
        }
    }
    timed.sort();
    timed.into_iter().map(|(_, step)| step).collect()
}

fn replay(
    change: &mut Change,
    old: &Legacy,
    histories: &[History],
    directory: &Directory,
    lease_end: Time,
) -> Result<()> {
    let provider = |actor: &str| directory.get(actor).map_or("unknown", |identity| &identity.provider).to_owned();
    let authors: HashMap<i64, &str> = old.comments.iter().map(|comment| (comment.id, &*comment.actor)).collect();
    let mut topics = HashMap::<&str, Topic>::new();
    let mut seqs = vec![Vec::new(); old.tasks.len()];
    let lost = |id: &str| {
        error!(InvalidArgument, "the old database has comments in a topic that it lacks, {id}. Nothing was imported.")
    };
    for step in steps(old, histories) {
        let seq = change.next_seq();
        match step {
            Step::Open(at) => {
                let old = &old.topics[at];
                let topic = Topic {
                    updated_at: old.updated_at,
                    ..Topic::open(old.id.clone().into(), old.title.clone(), &old.created_by, seq, old.created_at)
                };
                change.open_topic(
                    Draft::new(&old.created_by, Verb::TopicOpened, Kind::Topic, &old.id, old.created_at),
                    &topic,
                );
                topics.insert(&old.id, topic);
            }
            Step::Comment(at) => {
                let old = &old.comments[at];
                let topic = topics.get_mut(&*old.topic_id).ok_or_else(|| lost(&old.topic_id))?;
                let comment = Comment {
                    id: CommentId(old.id),
                    topic_id: topic.id.clone(),
                    seq,
                    actor: old.actor.clone(),
                    provider: provider(&old.actor),
                    role: old.role.clone(),
                    reply_to: old.reply_to.map(CommentId),
                    created_at: old.created_at,
                    body: old.body.clone(),
                };
                let updated_at = topic.updated_at;
                let audience =
                    topic.receive(&comment, old.reply_to.and_then(|id| authors.get(&id).copied()), directory);
                topic.updated_at = updated_at;
                change.post_comment(&comment, topic, audience, &[]);
            }
            Step::Close(at) => {
                let old = &old.topics[at];
                let topic = topics.get_mut(&*old.id).ok_or_else(|| lost(&old.id))?;
                topic.status = TopicStatus::Closed;
                topic.seq = seq;
                change.close_topic(Draft::new(OWNER, Verb::TopicClosed, Kind::Topic, &old.id, old.updated_at), topic);
            }
            Step::Checkpoint(at) => {
                let old = &old.checkpoints[at];
                change.save_checkpoint(&Checkpoint {
                    task_id: None,
                    id: CheckpointId(old.id),
                    seq,
                    role: old.role.clone(),
                    actor: old.actor.clone(),
                    provider: provider(&old.actor),
                    created_at: old.created_at,
                    next_action: old.next_action.clone(),
                    summary: old.summary.clone(),
                    blockers: old.blockers.clone(),
                    artifacts: old.artifacts.clone(),
                });
            }
            Step::TaskEvent(at, nth) => {
                let old = &old.tasks[at];
                let history = &histories[at];
                let event = &histories[at].events[nth];
                seqs[at].push(seq);
                // Only the last state is known.
                let state = (nth + 1 == history.events.len())
                    .then(|| last_state(old, history, &seqs[at], directory, lease_end));
                let draft = Draft::new(&event.actor, event.action, Kind::Task, &old.id, event.created_at)
                    .details(event.details.clone());
                change.import_task_event(draft, event.action, state.as_ref(), &old.title, &old.instructions);
            }
        }
    }
    Ok(())
}

/// `seqs` has the place in the chain of each event in `history`.
fn last_state(old: &OldTask, history: &History, seqs: &[i64], directory: &Directory, lease_end: Time) -> Task {
    let task = Task::new(old.id.clone().into(), &old.created_by, directory.classify(&old.assigned_to), old.created_at);
    let is_held = matches!(old.status, Status::Claimed | Status::ApprovalRequired);
    let implied_role =
        if let Assignee::Role(role) = &task.assigned_to { Some(role.clone()) } else { old.claimed_by.clone() };
    Task {
        status: old.status,
        version: seqs.len() as i64,
        requires_completion_approval: old.requires_completion_approval,
        claimed_by: old.claimed_by.clone(),
        claimed_role: old.claimed_role.clone().or(if is_held { implied_role } else { None }),
        claim_id: (is_held || old.status == Status::Completed).then(ClaimId::generate),
        holders: old.claimed_by.iter().map(|holder| (holder.clone(), 1)).collect(),
        lease_expires_at: (old.status == Status::Claimed).then_some(lease_end),
        updated_at: old.updated_at,
        first_seq: seqs[0],
        seq: seqs[seqs.len() - 1],
        result_seq: history.result.map(|at| seqs[at]),
        note_seq: history.note.map(|at| seqs[at]),
        ..task
    }
}
