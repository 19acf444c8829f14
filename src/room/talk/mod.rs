//! Topics, comments and checkpoints.

pub(super) mod checkpoints;
pub(super) mod files;
pub(super) mod topics;

pub use self::{
    checkpoints::{NewCheckpoint, RoleContext},
    files::Upload,
    topics::{NewComment, NewTopic, Thread, ThreadQuery, TopicQuery},
};
