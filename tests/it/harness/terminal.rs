//! A command on a terminal, with someone at the keyboard.

use std::{
    fs::File,
    io::{Read, Write},
    sync::{Arc, Mutex},
};

use regex::Regex;
use tokio::process::{Child, Command};

use super::{PATIENCE, promptly};

pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    /// How much of the screen has been looked at.
    read: usize,
}

impl Terminal {
    pub fn run(mut command: Command) -> Self {
        let size = nix::pty::Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        let ends = nix::pty::openpty(&size, None).unwrap();
        // The copies close on exec, so the commands of other tests do not keep them open.
        let device = || ends.slave.try_clone().unwrap();
        let child = command.stdin(device()).stdout(device()).stderr(device()).spawn().unwrap();
        let [keyboard, mut output] = [(); 2].map(|()| File::from(ends.master.try_clone().unwrap()));
        let screen = Arc::new(Mutex::new(Vec::new()));
        let shown = screen.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                shown.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self { child, keyboard, screen, read: 0 }
    }

    /// Gives what has been shown since the last call, up to these words.
    pub async fn until(&mut self, words: &str) -> String {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let new = String::from_utf8_lossy(&self.screen.lock().unwrap()[self.read..]).into_owned();
            if let Some(end) = new.find(words).map(|start| start + words.len()) {
                self.read += end;
                return new[..end].into();
            }
            assert!(tokio::time::Instant::now() < deadline, "the screen never showed {words:?}: {new}");
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    /// Gives what led up to the question.
    pub async fn answer(&mut self, question: &str, answer: &str) -> String {
        let shown = self.until(question).await;
        self.press(&format!("{answer}\n"));
        shown
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn interrupt(&self) {
        let id = nix::unistd::Pid::from_raw(self.child.id().unwrap().try_into().unwrap());
        nix::sys::signal::kill(id, nix::sys::signal::SIGINT).unwrap();
    }

    pub async fn exit_code(mut self) -> Option<i32> {
        promptly("the command's end", self.child.wait()).await.unwrap().code()
    }
}

/// Returns a screen with stand-ins for what differs between runs: ids, addresses and times.
pub fn steady(screen: &str) -> String {
    [
        (r" *\r", ""),
        (r"\b[0-9a-f]{8}(-[0-9a-f-]{27}|[0-9a-f]{4})?\b", "3f9a1c7e"),
        (r"/\S*bridge.sqlite|postgres\S*", "DATABASE"),
        (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?|\b\d\d:\d\d(:\d\d)?", "TIME"),
        (r"127\.0\.0\.1:\d+", "ADDRESS"),
    ]
    .iter()
    .fold(screen.into(), |text, (pattern, stand_in)| Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into())
}
