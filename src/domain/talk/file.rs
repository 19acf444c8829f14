//! Files on tasks and topics. A file never changes, and its event says all about it but its bytes.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::domain::{
    access::directory::Directory,
    error::{Result, refuse},
    id::{FileId, TaskId, TopicId},
    is_default,
    record::event::{Draft, Event, Kind, Verb},
    secrets,
    text::{self, REDACTED, Screen},
    time::Time,
};

pub const LARGEST: usize = 25 << 20;
/// On one task or topic, not counting patches.
pub const MOST: i64 = 200;
const LONGEST_NAME: usize = 200;
pub const TEXT: &str = "text/plain";
const UNKNOWN: &str = "application/octet-stream";
/// What a browser can show without running anything.
const RASTER_IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// What a file is attached to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Place {
    #[serde(rename = "task_id")]
    Task(TaskId),
    #[serde(rename = "topic_id")]
    Topic(TopicId),
}

impl Place {
    pub fn id(&self) -> &str {
        match self {
            Self::Task(id) => id,
            Self::Topic(id) => id,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct File {
    pub id: FileId,
    pub name: String,
    pub media_type: String,
    pub bytes: usize,
    /// The hash is dropped when the file is redacted.
    pub sha256: Option<String>,
    pub actor: String,
    #[serde(skip)]
    pub created_at: Time,
    #[serde(skip)]
    pub place: Place,
    /// It is a patch or a log that a run or a check names, and is not listed among the attachments.
    #[serde(skip)]
    pub is_patch: bool,
}

#[derive(Serialize, Deserialize)]
struct Facts {
    #[serde(flatten)]
    place: Place,
    media_type: String,
    bytes: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    patch: bool,
}

/// The hash is among the texts that a redaction drops, because a short file could be guessed from it.
#[derive(Serialize, Deserialize)]
struct Texts {
    name: String,
    sha256: String,
}

/// What bytes turn out to be.
pub struct Inspected {
    pub media_type: &'static str,
    pub sha256: String,
}

/// A label, never a path: only the last part of what was given is kept.
pub fn name(given: &str, screen: &Screen) -> Result<String> {
    let last = given.trim().rsplit(['/', '\\']).next().unwrap_or_default();
    if last.chars().all(|c| c == '.') || last.contains(|c: char| text::is_hidden(c) || c.is_control()) {
        refuse!(InvalidArgument, "`name` must be a file's name, such as report.md, with no control characters.");
    }
    screen.required("name", last, LONGEST_NAME)
}

pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > LARGEST {
        refuse!(TooLarge, "a file holds at most 25 MiB. Split it, or say where it is.");
    }
    Ok(())
}

/// The type of an image, an archive or the like, in which no text is looked for.
pub fn binary_type(content: &[u8]) -> Option<&'static str> {
    infer::get(content).filter(|kind| kind.matcher_type() != infer::MatcherType::Text).map(|kind| kind.mime_type())
}

/// Refuses a file that is too large or holds a secret. Of a patch, only what it adds counts.
pub fn inspect(content: &[u8], is_patch: bool, directory: &Directory) -> Result<Inspected> {
    check_size(content.len())?;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(content);
    let is_text = !is_damaged && !text.contains('\0');
    let known = if is_text { None } else { binary_type(content) };
    // Of no known type, it may be text in another encoding.
    let secret = match known {
        _ if is_patch => secrets::find_in_patch(&text, directory),
        None => secrets::find(&text, directory),
        Some(_) => None,
    };
    if let Some(kind) = secret {
        refuse!(
            SecretDetected,
            "the file holds {kind}. Nothing was stored. Replace it with a placeholder such as <TOKEN>."
        );
    }
    let media_type = if is_text { TEXT } else { known.unwrap_or(UNKNOWN) };
    Ok(Inspected { media_type, sha256: hex::encode(Sha256::digest(content)) })
}

impl File {
    pub fn is_text(&self) -> bool {
        self.media_type == TEXT
    }

    pub fn is_raster_image(&self) -> bool {
        RASTER_IMAGES.contains(&&*self.media_type)
    }

    pub fn is_redacted(&self) -> bool {
        self.sha256.is_none()
    }

    pub fn draft(&self) -> Draft {
        let facts = Facts {
            place: self.place.clone(),
            media_type: self.media_type.clone(),
            bytes: self.bytes,
            patch: self.is_patch,
        };
        let texts = self.sha256.clone().map(|sha256| Texts { name: self.name.clone(), sha256 });
        Draft::new(&self.actor, Verb::FileAttached, Kind::File, &self.id, self.created_at).facts(&facts).texts(texts)
    }

    /// The file that an event attached, if it attached one.
    pub fn of(event: &Event) -> Option<Self> {
        if event.verb != Verb::FileAttached {
            return None;
        }
        let Facts { place, media_type, bytes, patch } = event.facts()?;
        let texts: Option<Texts> = event.texts.as_deref().and_then(|texts| serde_json::from_str(texts).ok());
        Some(Self {
            id: event.subject.clone().into(),
            name: texts.as_ref().map_or(REDACTED, |texts| &texts.name).into(),
            media_type,
            bytes,
            sha256: texts.map(|texts| texts.sha256),
            actor: event.actor.clone(),
            created_at: event.created_at,
            place,
            is_patch: patch,
        })
    }
}

/// A name that every file system and header takes.
pub fn safe_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"._- ".contains(c), "_");
    let name = name.trim_matches(['.', ' ']);
    let start = name.char_indices().rev().nth(59).map_or(0, |(at, _)| at);
    if name.is_empty() { "file".into() } else { name[start..].into() }
}
