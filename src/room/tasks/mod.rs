//! Tasks, and the inbox that says whom they need.

mod board;
mod consult;
mod decide;
mod digest;
mod dossier;
mod history;
pub(super) mod inbox;
mod item;
mod job_spec;
mod list;
mod offers;
mod plans;
pub(super) mod queue;
mod revisions;
mod runs;
pub(super) mod schedules;
mod submit;
mod usage;
pub(super) mod view;
mod viewing;
mod work;

pub use self::{
    board::Lane,
    consult::{Consulted, Question},
    decide::Ruling,
    digest::{Digest, Mentioned},
    dossier::Dossier,
    history::History,
    inbox::{Inbox, InboxQuery},
    item::{About, Item},
    list::TaskQuery,
    plans::NewPlan,
    revisions::Changes,
    schedules::ScheduleView,
    submit::Submission,
    usage::{Spending, Tally},
    view::{Gate, HistoryLine, Link, News, StepView, TaskView},
    viewing::{Brief, Extent, Receipt},
    work::UpdateAction,
};
