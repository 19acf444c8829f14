//! Who is working on what, and pausing them or the room.

use askama::Template;
use axum::extract::State;
use serde::Deserialize;
use strum::VariantArray;

use super::{
    Shared,
    connections::Connections,
    form::{Posted, done},
    page::{Frame, Outcome, filled, render},
    session::Visit,
    show::*,
};
use crate::{
    domain::{access::identity::Class, error::error, time::Time},
    room::{AgentView, Spending, StatusLine, Tally},
    system::clock,
};

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, VariantArray, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Group {
    Broken,
    Working,
    Paused,
    Idle,
    /// It has never connected, or is revoked.
    Unused,
}

struct Member {
    agent: AgentView,
    work: Vec<StatusLine>,
    today: Option<Tally>,
}

impl Member {
    fn group(&self) -> Group {
        let Self { agent, work, .. } = self;
        let is_unfit = agent.ready == Some(false) && agent.last_seen.is_some() && !agent.rest.paused;
        match work.as_slice() {
            _ if agent.identity.revoked => Group::Unused,
            _ if work.iter().any(|task| task.is_abandoned) => Group::Broken,
            [_, ..] => Group::Working,
            [] if is_unfit => Group::Broken,
            [] if agent.rest.paused => Group::Paused,
            [] if agent.last_seen.is_none() => Group::Unused,
            [] => Group::Idle,
        }
    }

    /// What the owner is asked if a pause would end its work.
    fn pause_question(&self) -> Option<String> {
        let ended = titles(self.work.iter().filter(|task| task.is_for_a_role))?;
        Some(format!("Pause {}? Its work on {ended} ends, and goes back to the queue.", self.agent.identity.name))
    }
}

fn titles<'a>(tasks: impl IntoIterator<Item = &'a StatusLine>) -> Option<String> {
    filled(&tasks.into_iter().map(|task| quoted(&task.title)).collect::<Vec<_>>().join(", "))
}

#[derive(Template)]
#[template(path = "team.html")]
struct Team {
    frame: Frame,
    members: Vec<Member>,
    /// What the projects' own workers are checking.
    checks: Vec<StatusLine>,
    today: Tally,
    midnight: Time,
    connections: Connections,
}

impl Team {
    fn in_group(&self, group: &Group) -> Vec<&Member> {
        self.members.iter().filter(|member| member.group() == *group).collect()
    }
}

pub async fn page(State(console): Shared, visit: Visit) -> Outcome {
    let room = &visit.room;
    let owner = &visit.owner;
    let mut work = room.work_under_way(owner).await?;
    let is_busy = work.iter().any(|task| task.activity.is_some());
    let Spending { since, total, by_agent, .. } = room.spending(owner, clock::day_around(clock::now()).0).await?;
    let mut members = Vec::new();
    for agent in room.agents(owner).await?.into_iter().filter(|agent| agent.identity.class != Class::Owner) {
        let name = &agent.identity.name;
        members.push(Member {
            work: work.extract_if(.., |task| task.agent.as_ref() == Some(name)).collect(),
            today: by_agent.iter().find(|tally| tally.name == *name).cloned(),
            agent,
        });
    }
    render(Team {
        frame: Frame { is_busy, ..visit.frame("Team", "/agents").await? },
        members,
        checks: work,
        today: total,
        midnight: since,
        connections: Connections::read(&console, &visit).await?,
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pausing {
    /// Blank for the whole room.
    agent: String,
    /// Blank for until it is resumed.
    span: String,
    next: String,
}

pub async fn pause(Posted(visit, form): Posted<Pausing>) -> Outcome {
    let agent = filled(&form.agent);
    let span = filled(&form.span).map(|span| humantime::parse_duration(&span)).transpose();
    let span = span.map_err(|_| error!(InvalidArgument, "that is no length of time. Choose one from the list."))?;
    let mut work = visit.room.work_under_way(&visit.owner).await?;
    work.retain(|task| task.agent.is_some() && (agent.is_none() || task.agent == agent));
    done(visit.room.pause(&visit.once("pause"), agent.as_deref(), span).await)?;
    let left = visit.room.work_under_way(&visit.owner).await?;
    let (running, ended): (Vec<_>, Vec<_>) =
        work.iter().partition(|task| left.iter().any(|other| other.id == task.id && other.agent == task.agent));

    let end = span.map_or("you resume it".into(), |span| local(clock::now().plus(span)));
    let mut told = format!("Paused {} until {end}.", agent.as_deref().unwrap_or("the room"));
    told.extend(titles(ended).map(|ended| format!(" Back in the queue: {ended}.")));
    told.extend(
        titles(running.into_iter().filter(|task| !task.is_abandoned))
            .map(|running| format!(" Still running: {running}.")),
    );
    visit.tell(&form.next, &told)
}

pub async fn resume(Posted(visit, form): Posted<Pausing>) -> Outcome {
    let agent = filled(&form.agent);
    done(visit.room.resume(&visit.once("resume"), agent.as_deref()).await)?;
    visit.tell(&form.next, &format!("Resumed {}.", agent.as_deref().unwrap_or("the room")))
}
