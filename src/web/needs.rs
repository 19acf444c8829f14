//! The front page: a box for a goal, what waits for the owner, and what is under way.

use askama::Template;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};

use super::{
    cards::{Card, Subject},
    form::{Back, Posted, done},
    page::{Frame, Outcome, address, filled, render_as, words_in},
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
        error::{Error, error},
        projects::NONE,
        tasks::inbox::Reason,
    },
    room::{self, DecisionArgs, EndpointView, Item, NewGoal, StatusLine},
};

const MOST_CARDS: usize = 40;
const MOST_UNDER_WAY: usize = 8;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    project: String,
    q: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TypedGoal {
    goal: String,
    project: String,
}

#[derive(Template)]
#[template(path = "needs.html")]
struct Needs {
    frame: Frame,
    filter: Filter,
    goal: TypedGoal,
    failing: Vec<EndpointView>,
    cards: Vec<Card>,
    has_more: bool,
    under_way: Vec<StatusLine>,
    choices: Choices,
    typed: Typed,
    has_visitors: bool,
}

impl Needs {
    fn is_filtered(&self) -> bool {
        self.filter != Filter::default()
    }

    /// Where the owner goes on once the card at this position is gone.
    fn place_after(&self, position: &usize) -> String {
        let neighbour =
            position.checked_sub(1).and_then(|above| self.cards.get(position + 1).or(self.cards.get(above)));
        self.frame.source.clone() + &neighbour.map(|card| format!("#{}", card.id())).unwrap_or_default()
    }
}

async fn front_page(visit: &Visit, filter: Filter, goal: TypedGoal, refusal: Option<Error>) -> Outcome {
    let room = &visit.room;
    let owner = &visit.owner;
    let words = words_in(&filter.q)?;
    let matches = |item: &Item| {
        let project = item.terms.as_ref().and_then(|terms| terms.project.as_deref()).unwrap_or(NONE);
        let has_words = words.as_ref().is_none_or(|words| words.is_within(&format!("{} {}", item.title, item.text)));
        has_words && (filter.project.is_empty() || filter.project == project)
    };
    let items = room.first_needs(owner, MOST_CARDS + 1, matches).await?;
    let has_more = items.len() > MOST_CARDS;
    let mut cards = Vec::new();
    for item in items.into_iter().take(MOST_CARDS) {
        cards.extend(Card::of_item(visit, item).await?);
    }
    let mut failing = room.endpoint_views(owner).await?;
    failing.retain(|endpoint| !endpoint.ok && filter == Filter::default());
    let page = Needs {
        frame: Frame { refusal, ..visit.frame("Needs you", &address("/", &filter)).await? },
        under_way: room.work_under_way(owner).await?,
        choices: Choices::new(visit).await?,
        typed: Typed::default(),
        has_visitors: room.agents(owner).await?.iter().any(|agent| agent.last_seen.is_some()),
        filter,
        goal,
        failing,
        cards,
        has_more,
    };
    render_as(page.frame.status(), page)
}

async fn refuse(visit: &Visit, refusal: Error) -> Outcome {
    front_page(visit, Filter::default(), TypedGoal::default(), Some(refusal)).await
}

pub async fn page(visit: Visit, Query(filter): Query<Filter>) -> Outcome {
    front_page(&visit, filter, TypedGoal::default(), None).await
}

pub async fn set_goal(Posted(visit, typed): Posted<TypedGoal>) -> Outcome {
    const TOLD: &str = "Your goal goes to a planner. Its plan will wait for your approval.";
    let goal = NewGoal { text: typed.goal.clone(), project: filled(&typed.project), ..NewGoal::default() };
    match visit.room.submit_goal(&visit.once("goal"), goal).await {
        Ok(goal) => visit.tell(&format!("/tasks/{}", goal.id()), TOLD),
        Err(refusal) if refusal == room::repeat() => visit.tell("/", TOLD),
        Err(refusal) => front_page(&visit, Filter::default(), typed, Some(refusal)).await,
    }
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
        let title = quoted(&visit.room.task_detail(&visit.owner, id, 0).await?.task.title);
        let ruling = DecisionArgs {
            task_id: id.into(),
            version: Some(version.parse().unwrap_or(0)),
            note: selection.note.get(position).and_then(|note| filled(note)),
            ..DecisionArgs::default()
        };
        match done(visit.room.decide(&visit.once(id), Action::ApproveTask, ruling).await) {
            Ok(()) => approved.push(title),
            Err(refusal) => refused.push(format!("{title} was not approved: {}", refusal.message)),
        }
    }
    let told = (!approved.is_empty()).then(|| format!("Approved {}: {}.", approved.len(), approved.join(", ")));
    match told {
        Some(told) if refused.is_empty() => visit.tell(&selection.next, &told),
        None if refused.is_empty() => refuse(&visit, error!(InvalidArgument, "no task was selected.")).await,
        told => {
            visit.told = told;
            refuse(&visit, error!(Conflict, "{}", refused.join(" "))).await
        }
    }
}
