//! The log of one run or check, which goes to the room while it grows.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};

use super::{backends::plain_text, host::Host, room::RoomClient};
use crate::{
    client::Failure,
    domain::{
        id::TaskId,
        jobs::{log::Capped, protocol::AppendLog},
        secrets, spelling, text,
    },
    system::clock,
};

/// However much is printed, the room gets one piece in this time.
const GATHERING: Duration = Duration::from_millis(600);
/// A line is cut after this many bytes.
const LONGEST_LINE: usize = 16 << 10;
const LONGEST_KEY: usize = 16 << 10;
const SHORTEST_SECRET_LINE: usize = 8;
const LONGEST_PLAIN_WORD: usize = 11;

/// Each channel gathers its own lines, so that two do not mix within one line.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Output,
    Errors,
}

#[derive(Default)]
struct LineBuffer {
    unfinished: Vec<u8>,
    /// Nothing has come since the last piece was sent.
    is_quiet: bool,
    /// What has been logged of an unfinished line or private key. The rest of a secret is known only by its start.
    begun: String,
}

#[derive(Default)]
struct State {
    buffers: [LineBuffer; 2],
    gathered: Capped,
    /// The channel in whose line the log ends, if that is unfinished.
    mid_line: Option<Channel>,
    position: usize,
    activity: String,
    is_steerable: bool,
    has_news: bool,
    /// The piece that is being sent. It stays here until the room has it.
    on_its_way: Option<AppendLog>,
}

pub struct Logbook<'a> {
    host: &'a Host,
    task_id: TaskId,
    stream: String,
    state: Mutex<State>,
    written: Notify,
}

/// Returns how much of a line can be shown before its end has come. Half a secret cannot be masked, so the last word
/// waits unless it is a short and plain one, and so do any words that a known secret begins with.
fn whole_words(line: &[u8], host: &Host) -> usize {
    let start = line.iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
    let word = &line[start..];
    let is_plain = word.iter().skip(1).all(|byte| byte.is_ascii_lowercase() || b".,:!?".contains(byte));
    let end = if is_plain && word.is_ascii() && word.len() <= LONGEST_PLAIN_WORD { line.len() } else { start };
    let begins_a_secret = |at: &usize| lines_of_secrets(host).any(|secret| secret.as_bytes().starts_with(&line[*at..]));
    let longest = lines_of_secrets(host).map(str::len).max().unwrap_or_default();
    (line.len().saturating_sub(longest)..end).find(begins_a_secret).unwrap_or(end)
}

/// A secret of several lines may be printed one at a time.
fn lines_of_secrets(host: &Host) -> impl Iterator<Item = &str> {
    let lines = host.secrets.iter().flat_map(|secret| secret.lines()).map(str::trim);
    lines.filter(|line| line.len() >= SHORTEST_SECRET_LINE)
}

fn mask(text: &str, host: &Host) -> String {
    lines_of_secrets(host).fold(host.mask(text), |masked, line| masked.replace(line, secrets::MASK))
}

impl LineBuffer {
    fn take_words(&mut self, host: &Host) -> Vec<u8> {
        self.unfinished.drain(..whole_words(&self.unfinished, host)).collect()
    }

    /// Gives the lines that this chunk completes.
    fn take_lines(&mut self, chunk: &[u8], host: &Host) -> Vec<u8> {
        self.is_quiet = false;
        let mut lines = Vec::new();
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let room = LONGEST_LINE - self.unfinished.len();
            self.unfinished.extend_from_slice(&piece[..piece.len().min(room)]);
            if matches!(piece.last(), Some(b'\n' | b'\r')) {
                lines.append(&mut self.take_line(host));
            }
        }
        lines
    }

    fn take_line(&mut self, host: &Host) -> Vec<u8> {
        if self.unfinished.len() < LONGEST_LINE {
            return std::mem::take(&mut self.unfinished);
        }
        let start = self.take_words(host);
        self.unfinished.clear();
        [&start, "[…]\n".as_bytes()].concat()
    }

    fn masked(&mut self, lines: &[u8], host: &Host) -> String {
        let known = mask(&self.begun, host);
        let whole = std::mem::take(&mut self.begun) + &plain_text(lines).replace("\r\n", "\n").replace('\r', "\n");
        let key = whole.rfind("-----BEGIN ").map(|start| &whole[start..]).filter(|key| !key.contains("-----END "));
        let begun = key.filter(|key| key.len() < LONGEST_KEY).or(whole.rsplit(char::is_whitespace).next());
        self.begun = begun.filter(|begun| begun.len() < LONGEST_KEY).unwrap_or_default().into();
        let masked = mask(&whole, host);
        masked.strip_prefix(&known).unwrap_or(&masked).into()
    }
}

impl<'a> Logbook<'a> {
    pub fn new(host: &'a Host, task_id: &TaskId) -> Self {
        let stream = format!("{} {}", clock::now(), spelling::new_id());
        Self { host, task_id: task_id.clone(), stream, state: Mutex::default(), written: Notify::new() }
    }

    /// Takes what a program prints or a model says, in chunks of any size.
    pub fn write(&self, channel: Channel, chunk: &[u8]) {
        self.keep(channel, |buffer| buffer.take_lines(chunk, self.host));
        self.written.notify_one();
    }

    /// Adds whole lines, after any that were left unfinished.
    pub fn say(&self, lines: &str) {
        self.end_lines();
        if !lines.trim().is_empty() {
            self.write(Channel::Output, format!("{}\n", lines.trim_end()).as_bytes());
        }
    }

    /// Sets the line that says what the job is doing. It is masked before it is shortened, since half a secret cannot
    /// be masked.
    pub fn show_activity(&self, activity: &str) {
        let line = text::one_line(&mask(activity, self.host));
        if !line.is_empty() {
            self.tell(|state| state.activity = text::head(&line, text::TITLE).into());
        }
    }

    pub fn show_as_steerable(&self) {
        self.tell(|state| state.is_steerable = true);
    }

    fn tell(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.has_news = true;
        self.written.notify_one();
    }

    fn keep(&self, channel: Channel, take: impl FnOnce(&mut LineBuffer) -> Vec<u8>) {
        let state = &mut *self.state.lock();
        let buffer = &mut state.buffers[channel as usize];
        let lines = take(buffer);
        if !lines.is_empty() {
            let masked = buffer.masked(&lines, self.host);
            if state.mid_line.is_some_and(|other| other != channel) {
                state.gathered.push("\n");
            }
            state.gathered.push(&masked);
            state.mid_line = (!masked.ends_with('\n')).then_some(channel);
            state.has_news = true;
        }
    }

    fn end_lines(&self) {
        let first = self.state.lock().mid_line;
        for channel in first.into_iter().chain([Channel::Output, Channel::Errors]) {
            self.keep(channel, |buffer| buffer.take_line(self.host));
            if self.state.lock().mid_line == Some(channel) {
                self.keep(channel, |_| b"\n".into());
            }
        }
    }

    /// Does `work`, and meanwhile sends what it writes. Also gives the pieces that the room still lacks.
    pub async fn send_during<T>(&self, room: &RoomClient, work: impl Future<Output = T>) -> (T, Vec<AppendLog>) {
        let sending = async {
            while self.send_when_written(room).await.is_ok() {}
            // Whatever is wrong with the room, the work's own calls will meet it too.
            std::future::pending().await
        };
        let outcome = tokio::select! { outcome = work => outcome, never = sending => never };
        self.end_lines();
        let cut_short = self.state.lock().on_its_way.take();
        (outcome, cut_short.into_iter().chain(self.next_piece()).collect())
    }

    async fn send_when_written(&self, room: &RoomClient) -> Result<(), Failure> {
        self.written.notified().await;
        sleep(GATHERING).await;
        for channel in [Channel::Output, Channel::Errors] {
            // A model may stop in the middle of a line for as long as it thinks.
            self.keep(channel, |buffer| {
                if std::mem::replace(&mut buffer.is_quiet, true) {
                    return buffer.take_words(self.host);
                }
                if !buffer.unfinished.is_empty() {
                    self.written.notify_one();
                }
                Vec::new()
            });
        }
        let piece = self.next_piece();
        self.state.lock().on_its_way.clone_from(&piece);
        room.append_log(piece.as_slice()).await?;
        self.state.lock().on_its_way = None;
        Ok(())
    }

    fn next_piece(&self) -> Option<AppendLog> {
        let mut state = self.state.lock();
        if !std::mem::take(&mut state.has_news) {
            return None;
        }
        let text = std::mem::take(&mut state.gathered).text();
        let position = state.position;
        state.position += text.len();
        Some(AppendLog {
            task_id: self.task_id.clone(),
            stream: self.stream.clone(),
            position,
            text,
            activity: state.activity.clone(),
            is_steerable: state.is_steerable,
        })
    }
}
