//! How a running server tells other commands its real addresses.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Instant,
};

use serde::{Deserialize, Serialize};

use crate::{
    domain::to_json,
    system::{platform, timer},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Addresses {
    /// Such as `http://127.0.0.1:8787`.
    pub local: String,
    pub public: Option<String>,
    /// While a tunnel has yet to announce its address: when it should have.
    #[serde(skip)]
    pub tunnel_due: Option<Instant>,
}

impl Addresses {
    pub fn new(local: String, public: Option<String>) -> Self {
        Self { local, public, tunnel_due: None }
    }

    /// The one that works from a phone, if there is one.
    pub fn for_people(&self) -> &str {
        self.public.as_ref().unwrap_or(&self.local)
    }
}

/// A tunnel can change the public address while the server runs.
pub type SharedAddresses = tokio::sync::watch::Sender<Addresses>;

/// The addresses, once a tunnel that is starting has announced its own or is overdue.
pub async fn once_settled(addresses: &SharedAddresses) -> Addresses {
    let tunnel_due = addresses.borrow().tunnel_due;
    if let Some(due) = tunnel_due.filter(|due| timer::now() < *due) {
        tracing::debug!("a notice waits for the tunnel's address");
        timer::finish_by(due, async { addresses.subscribe().wait_for(|now| now.tunnel_due.is_none()).await.is_ok() })
            .await;
    }
    addresses.borrow().clone()
}

/// What `serving.json` holds.
#[derive(Serialize, Deserialize)]
struct Note {
    #[serde(flatten)]
    addresses: Addresses,
    worker_path: Option<String>,
}

/// Counts for as long as it lives, so the note of a server that crashed misleads nobody.
pub struct Signpost {
    path: PathBuf,
    worker_path: Option<String>,
    _alive: File,
}

fn lock_file(home: &Path) -> io::Result<File> {
    platform::private_file().create(true).open(home.join("serving.lock"))
}

impl Signpost {
    pub fn new(home: &Path, worker_path: Option<String>) -> io::Result<Self> {
        let path = home.join("serving.json");
        // The note of an earlier server must not be taken for this one's.
        if running(home).is_none() {
            platform::remove_path(&path)?;
        }
        let alive = lock_file(home)?;
        alive.lock_shared()?;
        Ok(Self { path, worker_path, _alive: alive })
    }

    pub fn post(&self, addresses: &Addresses) -> io::Result<()> {
        let note = Note { addresses: addresses.clone(), worker_path: self.worker_path.clone() };
        platform::replace_file(&self.path, to_json(&note).as_bytes())
    }
}

fn note_in(home: &Path) -> Option<Note> {
    let note = serde_json::from_slice(&fs::read(home.join("serving.json")).ok()?).ok()?;
    lock_file(home).ok()?.try_lock().is_err().then_some(note)
}

/// The addresses of the server that runs on this home, if one does.
pub fn running(home: &Path) -> Option<Addresses> {
    Some(note_in(home)?.addresses)
}

/// The `PATH` that its workers have.
pub fn worker_path(home: &Path) -> Option<String> {
    note_in(home)?.worker_path
}

/// Waits until no other command is starting a server on this home, and keeps them waiting while it lives.
pub fn turn_to_start(home: &Path) -> io::Result<File> {
    let turn = platform::private_file().create(true).open(home.join("starting.lock"))?;
    turn.lock().map(|()| turn)
}

/// While this file exists, the servers of this home are to stop. Unlike a signal, it works alike on every platform.
pub fn stop_request(home: &Path) -> PathBuf {
    home.join("serving.stop")
}
