//! The front page: what waits for the owner, with enough of each to decide on.

use askama::Template;
use axum::extract::Path;
use serde::Deserialize;

use super::{
    form::{Back, Posted, done},
    page::{Frame, Outcome, filled, render_as},
    session::Visit,
    show::*,
    tasks::{
        Choices,
        typed::{Editable, Typed},
    },
};
use crate::{
    domain::{
        access::policy::Action,
        error::{Error, Result, error},
        talk::topic::Comment,
        tasks::inbox::Reason,
        text,
    },
    room::{About, Dossier, EndpointView, Item, Ruling},
};

const MOST_CARDS: usize = 40;
const EXCERPT: usize = 4_000;

enum Subject {
    Task(Box<Dossier>),
    Comment(Comment),
    Agent(String),
}

struct Card {
    item: Item,
    subject: Subject,
}

impl Card {
    fn id(&self) -> String {
        match &self.subject {
            Subject::Task(dossier) => format!("task-{}", dossier.task.id),
            Subject::Comment(comment) => format!("comment-{}", comment.id),
            Subject::Agent(agent) => format!("alert-{agent}-{}", self.item.created_at.timestamp().as_millisecond()),
        }
    }

    fn headline(&self) -> String {
        match (&self.subject, self.item.kind) {
            (Subject::Task(dossier), Reason::Proposal) if dossier.task.is_plan() => {
                format!("{} proposes a plan", self.item.actor)
            }
            (Subject::Task(dossier), Reason::Result) if dossier.task.is_plan() => "A plan has run".into(),
            (Subject::Task(dossier), Reason::Blocked) if dossier.task.landing.is_some() => "It has not landed".into(),
            (_, kind) => kind.headline(&self.item.actor),
        }
    }

    /// What the agent has to say, as opposed to what it was told.
    fn report(&self) -> Option<&str> {
        match &self.subject {
            Subject::Task(dossier) => {
                let task = &dossier.task;
                task.question.as_deref().or(task.failure.as_deref()).or(task.result.as_deref())
            }
            Subject::Comment(comment) => Some(&comment.body),
            Subject::Agent(_) => Some(&self.item.text),
        }
    }

    /// The text to decide on, and whether it is all there.
    fn excerpt(&self) -> (&str, bool) {
        let whole = match (&self.subject, self.report()) {
            (Subject::Task(dossier), None) => &dossier.task.instructions,
            (_, report) => report.unwrap_or_default(),
        };
        let shown = text::head(whole, EXCERPT);
        (shown, shown.len() == whole.len())
    }

    /// Nothing is approved from a card that does not show all of it.
    fn must_be_opened(&self) -> bool {
        let Subject::Task(dossier) = &self.subject else { return false };
        let is_cut = !self.excerpt().1;
        match self.item.kind {
            Reason::Proposal => is_cut || dossier.task.is_plan(),
            kind => is_cut && kind == Reason::Result,
        }
    }
}

#[derive(Template)]
#[template(path = "needs.html")]
struct Needs {
    frame: Frame,
    failing: Vec<EndpointView>,
    cards: Vec<Card>,
    choices: Choices,
    typed: Typed,
    has_visitors: bool,
}

impl Needs {
    /// Where the owner goes on once the card at this position is gone.
    fn place_after(&self, position: &usize) -> String {
        let neighbour = self.cards.get(position + 1).or_else(|| self.cards.get(position.checked_sub(1)?));
        neighbour.filter(|_| *position > 0).map_or("/".into(), |card| format!("/#{}", card.id()))
    }

    fn has_several_to_approve(&self) -> bool {
        let is_approvable = |card: &&Card| matches!(card.item.kind, Reason::Proposal | Reason::Result);
        self.cards.iter().filter(is_approvable).filter(|card| !card.must_be_opened()).count() > 1
    }
}

/// `None` for what has just changed: the live update brings it again under the right heading.
async fn card(visit: &Visit, item: Item) -> Result<Option<Card>> {
    let subject = match &item.about {
        About::Task { task_id, version, .. } => {
            let dossier = visit.room.dossier(&visit.owner, task_id, EXCERPT + 1).await?;
            (dossier.version <= *version).then(|| Subject::Task(dossier.into()))
        }
        About::Comment { topic_id, comment_id } => {
            let mut page = visit.room.thread_before(&visit.owner, topic_id, Some(comment_id.0 + 1), 1).await?;
            page.items.pop().map(Subject::Comment)
        }
        About::Agent { agent } => Some(Subject::Agent(agent.clone())),
    };
    Ok(subject.map(|subject| Card { item, subject }))
}

async fn front_page(visit: &Visit, refusal: Option<Error>) -> Outcome {
    let room = &visit.room;
    let owner = &visit.owner;
    let mut cards = Vec::new();
    for item in room.first_needs(owner, MOST_CARDS, |_| true).await? {
        cards.extend(card(visit, item).await?);
    }
    let mut failing = room.endpoint_views(owner).await?;
    failing.retain(|endpoint| !endpoint.ok);
    let choices = Choices::new(visit, cards.iter().any(|card| card.item.kind == Reason::Blocked)).await?;
    let has_visitors = room.agents(owner).await?.iter().any(|agent| agent.last_seen.is_some());
    let frame = Frame { refusal, ..visit.frame("Needs you", "/").await? };
    render_as(frame.status(), Needs { frame, failing, cards, choices, typed: Typed::default(), has_visitors })
}

pub async fn page(visit: Visit) -> Outcome {
    front_page(&visit, None).await
}

pub async fn dismiss(Path(subject): Path<String>, Posted(visit, Back { next }): Posted<Back>) -> Outcome {
    done(visit.room.dismiss(&visit.once(&subject), &subject).await)?;
    visit.tell(&next, "Dismissed.")
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Each as `ID:VERSION`.
    task: Vec<String>,
    /// For each task, what was typed on its card.
    note: Vec<String>,
    next: String,
}

/// Each is decided on its own, and reported.
pub async fn approve_several(Posted(mut visit, selection): Posted<Selection>) -> Outcome {
    let mut approved = Vec::new();
    let mut refused = Vec::new();
    for (position, chosen) in selection.task.iter().take(MOST_CARDS).enumerate() {
        let (id, version) = chosen.split_once(':').unwrap_or_default();
        let title = quoted(&visit.room.dossier(&visit.owner, id, 0).await?.task.title);
        let ruling = Ruling {
            task_id: id.into(),
            version: Some(version.parse().unwrap_or(0)),
            note: selection.note.get(position).and_then(|note| filled(note)),
            ..Ruling::default()
        };
        match done(visit.room.decide(&visit.once(id), Action::ApproveTask, ruling).await) {
            Ok(()) => approved.push(title),
            Err(refusal) => refused.push(format!("{title} was not approved: {}", refusal.message)),
        }
    }
    let told = (!approved.is_empty()).then(|| format!("Approved {}: {}.", approved.len(), approved.join(", ")));
    match told {
        Some(told) if refused.is_empty() => visit.tell(&selection.next, &told),
        None if refused.is_empty() => front_page(&visit, Some(error!(InvalidArgument, "no task was selected."))).await,
        told => {
            visit.told = told;
            front_page(&visit, Some(error!(Conflict, "{}", refused.join(" ")))).await
        }
    }
}
