//! Identities, roles, sign-ins and OAuth.

pub(super) mod agents;
pub(super) mod attempts;
pub(super) mod clients;
pub(super) mod grants;
mod pauses;
pub(super) mod roles;
pub(super) mod sign_in;
pub(super) mod status;

pub use self::{
    agents::{AgentSettings, Issued, Team},
    clients::NewClient,
    grants::{Authorization, Exchange, GrantView, Proof},
    roles::RoleView,
    sign_in::{LINK_LASTS, SIGN_IN_LASTS, Session},
    status::AgentView,
};
