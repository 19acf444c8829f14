//! A task in one reply. Whatever is cut is marked, and the reply says where to go on.

use serde::Serialize;

use super::{
    fitting::{BUDGET, cut_alike, cut_and_mark, keep_within, size},
    reply::Reply,
};
use crate::{
    domain::text,
    room::{BriefReply, Extent, HistoryLine, Input, News, TaskView},
};

/// What a task's texts get however large the rest is, so that every piece makes progress.
const SMALLEST_PIECE: usize = 300;
const HISTORY_PREVIEW: usize = 300;
const LISTED_TITLE: usize = 80;
/// A list's newest items, and then its texts, get this much each.
const NOTES_BYTES: usize = 1_500;
const GOAL_BYTES: usize = 2_000;
const INPUT_FILES_BYTES: usize = 1_500;
/// What the lists must leave to the task's own texts, if those need it.
const OWN_TEXTS_BYTES: usize = 6_000;
/// A full list of news needs this many bytes besides its texts.
const NEWS_FRAMES_BYTES: usize = 5_000;
/// This many bytes are kept free for the marks that cutting adds.
const MARKS_BYTES: usize = 100;

impl Reply {
    pub fn brief(mut brief: BriefReply) -> Self {
        shorten_news(&mut brief.news, BUDGET - NEWS_FRAMES_BYTES);
        Self::whole(&brief)
    }

    /// Makes the reply to a write that concerns a task without changing it, such as a checkpoint.
    pub fn with_news(written: &impl Serialize, mut news: Vec<News>) -> Self {
        #[derive(Serialize)]
        struct WithNews<T> {
            #[serde(flatten)]
            written: T,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            news: Vec<News>,
        }
        shorten_news(&mut news, (BUDGET - NEWS_FRAMES_BYTES).saturating_sub(size(written)));
        Self::whole(&WithNews { written, news })
    }

    pub fn task(mut task: TaskView, extent: Extent) -> Self {
        let Extent::Piece { offset, event, item } = extent else { return Self::whole(&task) };
        let mut history = task.events.take().unwrap_or_default();
        let mut focus = (event.is_some() && !history.is_empty()).then(|| history.remove(0));
        if event.is_some() {
            task = task.previewed();
        }
        let mut texts: Vec<String> = pieced(&mut task, &mut focus, event).into_iter().map(std::mem::take).collect();
        let reserved = size(&focus) + size(&texts).min(OWN_TEXTS_BYTES) + MARKS_BYTES;
        shorten_rest(&mut task, item.unwrap_or(0), BUDGET - reserved);

        let room = BUDGET.saturating_sub(size(&task) + size(&focus));
        let for_history = room.saturating_sub(size(&texts)).max(room / 4);
        task.marks.next_event = shorten_history(&mut history, for_history);
        task.marks.events_truncated = task.marks.next_event.is_some();
        task.marks.latest_event = task.marks.next_event.and(task.marks.latest_event).max(task.marks.next_event);
        let for_texts = room.saturating_sub(size(&history)).max(SMALLEST_PIECE);
        let length = cut_alike(&mut texts.iter_mut().collect::<Vec<_>>(), for_texts);
        task.marks.next_offset = length.map(|length| offset + length);
        pieced(&mut task, &mut focus, event).into_iter().zip(texts).for_each(|(field, piece)| *field = piece);
        task.events = Some(focus.into_iter().chain(history).collect());
        Self::whole(&task)
    }
}

fn shorten_news(news: &mut [News], bytes: usize) {
    let texts = news.iter_mut().map(|each| {
        let texts = [&mut each.note, &mut each.title, &mut each.instructions];
        (texts.into_iter().flatten().collect(), &mut each.truncated)
    });
    cut_and_mark(texts, bytes);
}

/// Fits all but the long texts and the history into `bytes`.
fn shorten_rest(task: &mut TaskView, first_item: usize, bytes: usize) {
    let mut steps = std::mem::take(&mut task.steps);
    let mut files = std::mem::take(&mut task.files);
    let mut inputs = task.inputs.as_mut().map(std::mem::take).unwrap_or_default();
    if size(task) > bytes / 2 {
        shorten_news(&mut task.news, 2 * NOTES_BYTES);
        let notes = task
            .notes
            .iter_mut()
            .map(|each| (each.question.iter_mut().chain([&mut each.note]).collect(), &mut each.truncated));
        cut_and_mark(notes, NOTES_BYTES);
        let plan = task
            .plan
            .iter_mut()
            .map(|plan| (plan.notes.iter_mut().chain([&mut plan.goal]).collect(), &mut plan.truncated));
        cut_and_mark(plan, GOAL_BYTES);
        keep_within(&mut task.after, NOTES_BYTES, 0);
    }
    if size(task) > bytes
        && let Some(run) = &mut task.run
    {
        task.marks.truncated = true;
        keep_within(&mut run.changed_files, NOTES_BYTES, 0);
        keep_within(&mut run.left_out, NOTES_BYTES, 0);
    }
    steps.drain(..first_item.min(steps.len()));
    files.drain(..first_item.min(files.len()));
    inputs.drain(..first_item.min(inputs.len()));
    for title in steps.iter_mut().map(|step| &mut step.title).chain(inputs.iter_mut().map(|input| &mut input.title)) {
        *title = text::preview(title, LISTED_TITLE);
    }
    let mut results = Vec::new();
    for input in &mut inputs {
        input.truncated = keep_within(&mut input.files, INPUT_FILES_BYTES, 1);
        results.push(input.long_texts().0.into_iter().map(std::mem::take).collect::<Vec<_>>());
    }

    // The three lists share one position, and each result needs room for a start and a mark.
    let room = bytes.saturating_sub(size(task));
    let longest = steps.len().max(files.len()).max(inputs.len());
    let mut used = 0;
    let fitting = (0..longest).take_while(|at| {
        used += steps.get(*at).map_or(0, size) + files.get(*at).map_or(0, size) + 3;
        used += inputs.get(*at).map_or(0, |input| size(input) + SMALLEST_PIECE);
        used <= room
    });
    let count = fitting.count().max(1);
    task.marks.next_item = (count < longest).then_some(first_item + count);
    steps.truncate(count);
    files.truncate(count);
    inputs.truncate(count);
    let for_results = room.saturating_sub(size(&steps) + size(&files) + size(&inputs) + 20 * inputs.len());
    for (input, texts) in inputs.iter_mut().zip(results) {
        input.long_texts().0.into_iter().zip(texts).for_each(|(field, text)| *field = text);
    }
    cut_and_mark(inputs.iter_mut().map(Input::long_texts), for_results);
    task.steps = steps;
    task.files = files;
    task.inputs = task.inputs.take().and(Some(inputs));
}

fn pieced<'a>(task: &'a mut TaskView, focus: &'a mut Option<HistoryLine>, event: Option<i64>) -> Vec<&'a mut String> {
    match event {
        Some(_) => focus.iter_mut().filter_map(|line| line.details.as_mut()).collect(),
        None => task.long_texts().collect(),
    }
}

/// Cuts long details first, longest first, and then ends the history early. Returns the first event left out.
fn shorten_history(history: &mut Vec<HistoryLine>, bytes: usize) -> Option<i64> {
    let mut total = size(history);
    let mut lines: Vec<_> = history.iter_mut().collect();
    lines.sort_by_key(|line| std::cmp::Reverse(line.details.as_ref().map(String::len)));
    for line in lines {
        let before = size(line);
        if let Some(details) =
            line.details.as_mut().filter(|details| total > bytes && details.chars().count() > HISTORY_PREVIEW)
        {
            details.truncate(text::head(details, HISTORY_PREVIEW).len());
            line.truncated = true;
            total = total - before + size(line);
        }
    }
    let ids: Vec<i64> = history.iter().map(|line| line.id).collect();
    keep_within(history, bytes, 0);
    ids.get(history.len()).copied()
}
