//! Long texts that are being read piece by piece.
//!
//! To find a character, either engine goes through the whole text. Asked for each piece, it would take quadratic time.

use std::{collections::HashMap, sync::Arc};

use hashlink::LruCache;
use parking_lot::Mutex;

use super::history::Window;
use crate::{
    domain::{error::Result, text},
    store::Store,
};

const LONG_BYTES: i64 = 50_000;
const TEXTS_KEPT: usize = 4;

/// The cached texts, by event. Only a redaction changes a text, and it leaves a short one, which is never looked for
/// here.
pub struct OpenTexts(Mutex<LruCache<i64, Arc<str>>>);

impl Default for OpenTexts {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(TEXTS_KEPT)))
    }
}

impl Store {
    /// Reads a stretch of each event's details.
    pub async fn pieces(&self, seqs: &[i64], window: Window) -> Result<HashMap<i64, String>> {
        let long = if window.offset > 0 { self.with_long_details(seqs).await? } else { Vec::new() };
        let short = seqs.iter().copied().filter(|seq| !long.contains(seq));
        let mut pieces = self.details(short, window).await?;
        for seq in long {
            let whole = self.open_text(seq).await?;
            let rest = &whole[text::head(&whole, window.offset).len()..];
            pieces.insert(seq, text::head(rest, window.length).to_owned());
        }
        Ok(pieces)
    }

    /// Finds the events with long details. Both engines know a text's size without reading it.
    async fn with_long_details(&self, seqs: &[i64]) -> Result<Vec<i64>> {
        if seqs.is_empty() {
            return Ok(Vec::new());
        }
        let query = sql!("SELECT seq FROM events WHERE octet_length(details) > $1 AND seq IN", LONG_BYTES);
        self.all(query.then_list(seqs.iter().copied())).await
    }

    async fn open_text(&self, seq: i64) -> Result<Arc<str>> {
        if let Some(whole) = self.open_texts.0.lock().get(&seq) {
            return Ok(whole.clone());
        }
        let whole: String = self.one(sql!("SELECT details FROM events WHERE seq = $1", seq)).await?;
        let whole = Arc::from(whole);
        self.open_texts.0.lock().insert(seq, Arc::clone(&whole));
        Ok(whole)
    }
}
