//! Tasks and the inbox.

pub mod history;
pub mod inbox;
pub mod logs;
pub mod pieces;
pub mod rows;
pub mod schedules;
pub mod spending;
pub mod states;
mod viewed;
