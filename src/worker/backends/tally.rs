//! Some back ends report only a thread's running total. A job is charged with what it added to that.

use std::{fs, io, path::Path};

use sha2::{Digest, Sha256};

use super::{Progress, Request};
use crate::domain::{jobs::run::Usage, to_json};

impl Request<'_> {
    pub(super) fn report_total(&self, thread_id: &str, total: Usage) {
        // The id is the back end's to choose, so it is no file name.
        let file = self.tallies.join(hex::encode(Sha256::digest(thread_id)));
        let earlier = fs::read(&file).ok().and_then(|stored| serde_json::from_slice(&stored).ok());
        (self.on_progress)(Progress::Spent(growth(earlier.unwrap_or_default(), total)));
        if let Err(cause) = store(self.tallies, &file, total) {
            tracing::warn!(%cause, "a thread's usage cannot be kept, so its next job will be charged with it again");
        }
    }
}

fn store(folder: &Path, file: &Path, total: Usage) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(file, to_json(&total))
}

fn growth(earlier: Usage, total: Usage) -> Usage {
    let has_restarted = total.input_tokens < earlier.input_tokens || total.cost_usd < earlier.cost_usd;
    if has_restarted {
        return total;
    }
    Usage {
        input_tokens: total.input_tokens - earlier.input_tokens,
        output_tokens: total.output_tokens.saturating_sub(earlier.output_tokens),
        cost_usd: total.cost_usd.map(|cost| cost - earlier.cost_usd.unwrap_or(0.0)),
    }
}
