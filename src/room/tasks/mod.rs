//! Tasks, and the inbox that says whom they need.

mod board;
mod bundle;
mod consult;
mod decide;
mod describe;
mod detail;
mod digest;
mod duties;
mod goals;
mod history;
pub(super) mod inbox;
mod item;
mod job_spec;
mod list;
mod load_view;
mod logs;
mod merging;
mod notes;
mod offers;
mod outline;
mod plans;
pub(super) mod queue;
mod revisions;
mod runs;
pub(super) mod schedules;
mod status_report;
mod steps;
mod submit;
mod summary;
mod usage;
pub(super) mod view;
mod viewed;
mod work;

pub use self::{
    board::Lane,
    bundle::LandingPreview,
    consult::{Consulted, Question},
    decide::DecisionArgs,
    detail::TaskDetail,
    digest::{Digest, Mentioned},
    goals::NewGoal,
    history::History,
    inbox::{Inbox, InboxQuery},
    item::{About, Item},
    list::TaskQuery,
    load_view::{BriefReply, Extent, Receipt},
    logs::{LogCursor, Passage},
    notes::NoteDelivery,
    outline::{Outline, OutlinedStep},
    plans::NewPlan,
    revisions::Changes,
    schedules::ScheduleView,
    status_report::{Need, StatusLine, StatusReport},
    submit::Submission,
    usage::{FirstTries, Spending, Tally},
    view::{Gate, HistoryLine, Input, News, StepView, TaskLink, TaskView},
    work::UpdateAction,
};
