//! Who is in the room, and which roles each may play.

use serde::{Deserialize, Serialize};

use super::{
    directory::Directory,
    oauth::Access,
    pause::Pause,
    policy::{self, Action, Object},
    terms::{Sees, Terms},
    token::{self, Token, TokenHash},
};
use crate::domain::{
    error::{Result, refuse},
    spelling,
    tasks::inbox::Recipient,
    time::Time,
    words,
};

pub const OWNER: &str = "owner";
pub const ANY: &str = "any";
/// The actor of what the room does by itself. No identity can have this name.
pub const ROOM: &str = "(room)";

/// The roles that take a goal to its result.
pub const PLANNER: &str = "general-manager";
pub const BUILDER: &str = "engineering";
pub const REVIEWER: &str = "qa-release";

/// The roles of a new room, with the skill that is each one's profile until the owner sets another.
pub const DEFAULT_ROLES: [(&str, &str); 6] = [
    (PLANNER, include_str!("../../../skills/stp-general-manager/SKILL.md")),
    (BUILDER, include_str!("../../../skills/stp-engineering/SKILL.md")),
    (REVIEWER, include_str!("../../../skills/stp-qa-release/SKILL.md")),
    ("content", include_str!("../../../skills/stp-content/SKILL.md")),
    ("ops", include_str!("../../../skills/stp-ops/SKILL.md")),
    ("growth", include_str!("../../../skills/stp-growth/SKILL.md")),
];

words! {
    pub enum Class {
        Owner,
        /// Bound to one role, or to none.
        Agent,
        AnyRole,
        Worker,
        /// A project's own worker, which has no model. It checks and lands, and can do nothing else.
        Project,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub provider: String,
    pub class: Class,
    pub role: Option<String>,
    /// For a worker: the callers whose read-only jobs start without the owner.
    pub auto_approve: Vec<String>,
    pub revoked: bool,
    #[serde(skip_serializing)]
    pub token_hash: Option<TokenHash>,
    /// Set when the token lacks our prefix, so that it can still be spotted in text.
    #[serde(skip_serializing)]
    pub adopted_length: Option<i64>,
    #[serde(skip_serializing)]
    pub terms: Terms,
    /// The last one, which may be over. The owner's stands for the whole room.
    #[serde(skip_serializing)]
    pub pause: Option<Pause>,
    pub created_at: Time,
}

impl Identity {
    pub fn new(name: &str, provider: &str, class: Class, role: Option<&str>, now: Time) -> Self {
        Self {
            name: name.into(),
            provider: provider.into(),
            class,
            role: role.map(Into::into),
            auto_approve: Vec::new(),
            revoked: false,
            token_hash: None,
            adopted_length: None,
            terms: Terms::default(),
            pause: None,
            created_at: now,
        }
    }

    pub fn owner(now: Time) -> Self {
        Self::new(OWNER, OWNER, Class::Owner, None, now)
    }

    /// The identities of a new room, without tokens.
    pub fn defaults(now: Time) -> Vec<Self> {
        let generalists = ["codex", "dot", "claude"].map(|name| Self::new(name, name, Class::AnyRole, None, now));
        let bots = DEFAULT_ROLES.map(|(role, _)| Self::new(role, "grok", Class::Agent, Some(role), now));
        [Self::owner(now)].into_iter().chain(generalists).chain(bots).collect()
    }

    pub fn pause_at(&self, now: Time) -> Option<Pause> {
        self.pause.filter(|pause| pause.holds_at(now))
    }

    pub fn is_worker(&self) -> bool {
        self.class == Class::Worker
    }

    /// Whether it can be given a task, or spoken to.
    pub fn is_agent(&self) -> bool {
        !matches!(self.class, Class::Owner | Class::Project)
    }

    /// Whether a task for this assignee could ever be its.
    pub fn may_take(&self, assignee: &Assignee) -> bool {
        !self.revoked && Caller::of(self, None).answers_to(assignee)
    }

    /// Whether an OAuth client may act as it. None can be the owner.
    pub fn may_be_granted(&self) -> bool {
        !self.revoked && matches!(self.class, Class::Agent | Class::AnyRole)
    }

    /// Returns the identity's role or, for people to read, what it is instead.
    pub fn acts_as(&self) -> &str {
        match self.class {
            Class::Owner => "the human",
            Class::AnyRole => "any role",
            Class::Worker => "worker",
            Class::Project => "a project's worker",
            Class::Agent => self.role.as_deref().unwrap_or("none"),
        }
    }

    /// Gives the identity this token, or with `None` revokes it.
    pub fn set_token(&mut self, token: Option<&Token>) {
        let is_generated = |plain: &str| {
            plain
                .strip_prefix(token::PREFIX)
                .is_some_and(|rest| rest.len() == 64 && rest.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')))
        };
        self.revoked = token.is_none();
        self.token_hash = token.map(Token::hash);
        self.adopted_length =
            token.map(Token::expose).filter(|plain| !is_generated(plain)).map(|plain| plain.len() as i64);
    }
}

/// Who makes a call. It comes from a credential or from access to the home, never from an argument.
#[derive(Debug, Clone, Serialize)]
pub struct Caller {
    pub name: String,
    pub provider: String,
    pub class: Class,
    pub role: Option<String>,
    #[serde(skip)]
    pub credential: Option<TokenHash>,
    /// Set when the credential is an OAuth access token.
    #[serde(skip)]
    pub access: Option<Box<Access>>,
    #[serde(skip)]
    pub terms: Terms,
    /// Names one write, which is refused as a repeat if it arrives again.
    #[serde(skip)]
    pub once: Option<String>,
    /// The project in whose folder the caller's command runs.
    #[serde(skip)]
    pub working_project: Option<String>,
}

impl Caller {
    pub fn owner() -> Self {
        Self {
            name: OWNER.into(),
            provider: OWNER.into(),
            class: Class::Owner,
            role: None,
            credential: None,
            access: None,
            terms: Terms::default(),
            once: None,
            working_project: None,
        }
    }

    pub fn of(identity: &Identity, credential: Option<TokenHash>) -> Self {
        let Identity { name, provider, class, role, terms, .. } = identity.clone();
        Self { name, provider, class, role, credential, access: None, terms, once: None, working_project: None }
    }

    pub fn is_owner(&self) -> bool {
        self.class == Class::Owner
    }

    /// The role under which the caller speaks when it names none.
    pub fn default_role(&self) -> &str {
        self.role.as_deref().unwrap_or(&self.name)
    }

    /// The real role that the caller named, if it may act as it. Its own name counts as naming none.
    pub fn named_role(&self, named: Option<&str>, directory: &Directory) -> Result<Option<String>> {
        let Some(named) = named else { return Ok(None) };
        if self.role.as_ref() != Some(&self.name) && spelling::fold(named) == spelling::fold(&self.name) {
            return Ok(None);
        }
        let role = directory.role(named)?;
        policy::check(self, Action::Read, Object::Role(role))?;
        Ok(Some(role.to_owned()))
    }

    /// The caller sees the tasks that any of these may see.
    pub fn sight(&self) -> Vec<Recipient> {
        if self.terms.sees == Sees::All {
            return vec![Recipient::owner()];
        }
        let mut sight = self.recipients();
        sight.extend(self.terms.covers.iter().map(|role| Recipient::role(role)));
        sight
    }

    pub fn answers_to(&self, assignee: &Assignee) -> bool {
        match (assignee, self.class) {
            (_, Class::Owner | Class::Project) => false,
            (Assignee::Identity(name), _) => *name == self.name,
            (Assignee::Anyone, class) => class != Class::Worker,
            (Assignee::Role(_), Class::AnyRole) => true,
            (Assignee::Role(role), Class::Agent) => self.role.as_ref() == Some(role),
            (Assignee::Role(role), Class::Worker) => self.terms.covers.contains(role),
        }
    }

    /// Returns every recipient that stands for the caller.
    fn recipients(&self) -> Vec<Recipient> {
        let mut recipients = vec![Recipient::identity(&self.name), Recipient::Everyone];
        recipients.extend(self.role.as_deref().map(Recipient::role));
        if self.class == Class::AnyRole {
            recipients.push(Recipient::AnyRole);
        }
        recipients
    }

    /// The recipients whose items reach the caller's inbox. `role` narrows "any role" to one.
    pub fn inbox_recipients(&self, role: Option<&str>) -> Vec<Recipient> {
        match (self.class, role) {
            (Class::Owner | Class::Worker | Class::Project, _) => vec![Recipient::identity(&self.name)],
            (_, Some(role)) => vec![Recipient::identity(&self.name), Recipient::Everyone, Recipient::role(role)],
            (_, None) => self.recipients(),
        }
    }
}

/// Whom a task is for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assignee {
    Anyone,
    Role(String),
    Identity(String),
}

impl Assignee {
    pub fn name(&self) -> &str {
        match self {
            Self::Anyone => ANY,
            Self::Role(name) | Self::Identity(name) => name,
        }
    }

    pub fn recipients(&self) -> Vec<Recipient> {
        match self {
            Self::Anyone => vec![Recipient::Everyone],
            Self::Role(role) => vec![Recipient::role(role), Recipient::AnyRole],
            Self::Identity(name) => vec![Recipient::identity(name)],
        }
    }
}

/// A name in the form that is safe in variables, mentions, paths and recipients.
pub fn slug(what: &str, given: &str) -> Result<String> {
    let words: Vec<_> = given.split([' ', '_', '-']).filter(|word| !word.is_empty()).collect();
    let name = words.join("-").to_ascii_lowercase();
    if name.is_empty() || name.len() > 40 || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        refuse!(InvalidArgument, "a {what} is 1 to 40 ASCII letters, digits and hyphens, such as qa-release.");
    }
    Ok(name)
}

/// A skill file's text without its front matter.
pub fn skill_body(skill: &str) -> &str {
    skill.strip_prefix("---").and_then(|rest| rest.split_once("\n---")).map_or(skill, |(_, body)| body).trim()
}

/// What a built-in profile says of the role's work itself, apart from how a chat uses the room.
pub fn craft_in(profile: &str) -> Option<&str> {
    let (_, rest) = profile.split_once("## Craft")?;
    rest.split("\n## ").next().map(str::trim)
}
