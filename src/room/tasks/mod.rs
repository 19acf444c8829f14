//! Tasks, and the inbox that says whom they need.

mod board;
mod bundle;
mod consult;
mod course;
mod decide;
mod digest;
mod dossier;
mod duties;
mod goals;
mod history;
pub(super) mod inbox;
mod item;
mod job_spec;
mod list;
mod logs;
mod looks;
mod merging;
mod notes;
mod offers;
mod outline;
mod plans;
pub(super) mod queue;
mod revisions;
mod runs;
pub(super) mod schedules;
mod steps;
mod submit;
mod summary;
mod telling;
mod usage;
pub(super) mod view;
mod viewing;
mod work;

pub use self::{
    board::Lane,
    bundle::Offer,
    consult::{Consulted, Question},
    course::{Course, Need, Standing},
    decide::Ruling,
    digest::{Digest, Mentioned},
    dossier::Dossier,
    goals::NewGoal,
    history::History,
    inbox::{Inbox, InboxQuery},
    item::{About, Item},
    list::TaskQuery,
    logs::{LogCursor, Passage},
    notes::NoteDelivery,
    outline::{Outline, OutlinedStep},
    plans::NewPlan,
    revisions::Changes,
    schedules::ScheduleView,
    submit::Submission,
    usage::{FirstTries, Spending, Tally},
    view::{Gate, HistoryLine, Input, Link, News, StepView, TaskView},
    viewing::{Brief, Extent, Receipt},
    work::UpdateAction,
};
