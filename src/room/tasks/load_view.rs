//! Reading from the store all that a [`TaskView`] shows.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{
    NoteDelivery,
    history::Stretch,
    view::{
        CheckView, CheckpointView, Input, Marks, News, NoteView, PREVIEW, PlanView, StepView, TaskLink, TaskView,
        covers,
    },
};
use crate::{
    domain::{
        access::identity::{Caller, Identity},
        error::Result,
        id::{FileId, TaskId},
        jobs::run::Usage,
        tasks::{Field, Note, Status, Task},
        text::{self, REDACTED},
        time::Time,
    },
    room::{
        Room,
        access::status::{has_lost_its_worker, obstacle},
    },
    store::{PastEvent, TaskRecord, Window},
    system::clock,
};

/// These limits exceed what any reply can hold, so the reply decides where to cut.
const PIECE: usize = 19_000;
const EVENTS_IN_A_PIECE: usize = 250;
/// This many events fit in one reply, however long their details are.
const LATEST_EVENTS: usize = 20;

/// How much of a task to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Long texts up to `length` characters, and no history.
    Texts {
        length: usize,
    },
    /// Long texts from character `offset`. With `event`, the history from there, and its details as the long text.
    /// With `item`, what a claim carries, and the lists from that position.
    Piece {
        offset: usize,
        event: Option<i64>,
        item: Option<usize>,
    },
}

impl Extent {
    pub const FIRST_PIECE: Self = Self::Piece { offset: 0, event: None, item: None };

    fn length(self) -> usize {
        match self {
            Self::Whole => usize::MAX,
            Self::Texts { length } => length,
            Self::Piece { .. } => PIECE,
        }
    }

    fn window(self) -> Window {
        match self {
            Self::Whole | Self::Texts { .. } => Window::first(self.length()),
            Self::Piece { event: Some(_), .. } => Window::first(PREVIEW + 1),
            Self::Piece { offset, .. } => Window { offset, length: PIECE },
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Reading,
    Write,
    Claim,
}

/// A task as a call found or left it. [`Room::view`] shows it.
#[derive(Clone)]
pub struct Receipt {
    pub(super) task: Task,
    occasion: Occasion,
    pub(super) marks: Marks,
}

/// The shortest reply to a write, for a holder that wants to save tokens.
#[derive(Serialize)]
pub struct BriefReply {
    id: TaskId,
    status: Status,
    version: i64,
    lease_expires_at: Option<Time>,
    pub news: Vec<News>,
}

impl Receipt {
    pub(super) fn of_reading(task: Task) -> Self {
        Self { task, occasion: Occasion::Reading, marks: Marks::default() }
    }

    pub(super) fn of_write(task: Task) -> Self {
        Self { occasion: Occasion::Write, ..Self::of_reading(task) }
    }

    pub(super) fn of_claim(task: Task) -> Self {
        Self { marks: Marks { claim_id: task.claim_id.clone(), ..Marks::default() }, task, occasion: Occasion::Claim }
    }

    pub(super) fn of_duplicate(task: Task) -> Self {
        Self { marks: Marks { duplicate: true, ..Marks::default() }, ..Self::of_write(task) }
    }

    pub fn id(&self) -> &TaskId {
        &self.task.id
    }

    pub fn version(&self) -> i64 {
        self.task.version
    }

    /// Whether more may yet be done for it without the owner.
    pub fn is_under_way(&self) -> bool {
        !self.task.has_outcome() && self.task.status != Status::PendingApproval
    }

    pub fn is_being_landed(&self) -> bool {
        self.task.status == Status::Completed && !self.task.has_outcome()
    }

    fn news_for(&self, caller: &Caller) -> &[i64] {
        match self.occasion {
            Occasion::Reading if self.task.holder() == Some(&caller.name) => &self.task.news,
            Occasion::Reading => &[],
            Occasion::Write | Occasion::Claim => &self.task.told,
        }
    }
}

impl Room {
    pub async fn view(&self, caller: &Caller, receipt: Receipt, extent: Extent) -> Result<TaskView> {
        let task = &receipt.task;
        if receipt.marks.duplicate
            && self.store.task_records(caller, std::slice::from_ref(&task.id), 0).await?.is_empty()
        {
            return Ok(TaskView { marks: receipt.marks, ..TaskView::of_hidden(task, &self.store.directory()) });
        }
        let record = self.record_of(caller, task, extent).await?;
        let mut view = TaskView::of(record, &self.store.directory(), clock::now());
        view.marks = receipt.marks.clone();
        self.add_blockers(caller, std::slice::from_mut(&mut view), std::slice::from_ref(task)).await?;
        self.add_history(&mut view, &receipt, extent).await?;
        view.news = self.news_in(caller, &receipt).await?;
        if caller.is_owner() {
            view.preview = self.landing_preview(task).await?;
        }
        view.notes = self.notes_of(task).await?;
        view.files = self.store.attachments(&task.id).await?;
        self.add_steps(caller, &mut view, task, extent).await?;
        self.add_activity(caller, &mut view, task).await?;
        if let Some(log) = task.run.as_ref().and_then(|run| run.log.as_ref()) {
            view.files.extend(self.store.files_matching(&FileId::prefix(log)?).await?);
        }
        let directory = self.store.directory();
        if task.holders.keys().filter_map(|name| directory.get(name)).any(Identity::is_worker) {
            let mut total = Usage::default();
            for run in self.store.spent_on(&task.id).await? {
                total += run.usage();
            }
            view.usage = (total != Usage::default()).then_some(total);
        }
        let is_asked_for = matches!(extent, Extent::Piece { item: Some(_), .. });
        if receipt.occasion == Occasion::Claim || is_asked_for {
            self.add_briefing(caller, &mut view, &receipt).await?;
        }
        Ok(view)
    }

    pub async fn brief(&self, caller: &Caller, receipt: Receipt) -> Result<BriefReply> {
        let news = self.news_in(caller, &receipt).await?;
        let Task { id, status, version, lease_expires_at, .. } = receipt.task;
        Ok(BriefReply { id, status, version, lease_expires_at, news })
    }

    /// Returns the edits that the task's holder has not been told of. It does not mark them as told.
    pub async fn news_on(&self, caller: &Caller, task: Option<&TaskId>) -> Result<Vec<News>> {
        let Some(task) = self.store.linked_task(task).await? else { return Ok(Vec::new()) };
        self.news_in(caller, &Receipt::of_reading(task)).await
    }

    /// Turns records into the views that lists show.
    pub(in crate::room) async fn listed(&self, caller: &Caller, records: Vec<TaskRecord>) -> Result<Vec<TaskView>> {
        let tasks: Vec<Task> = records.iter().map(|record| record.task.clone()).collect();
        let directory = self.store.directory();
        let mut views: Vec<_> =
            records.into_iter().map(|record| TaskView::of(record, &directory, clock::now())).collect();
        self.add_blockers(caller, &mut views, &tasks).await?;
        Ok(views)
    }

    /// Reads the tasks that the caller may see, in the order of `ids`.
    pub(super) async fn records_in_order(
        &self,
        caller: &Caller,
        ids: &[TaskId],
        length: usize,
    ) -> Result<Vec<TaskRecord>> {
        let mut records = self.store.task_records(caller, ids, length).await?;
        records.sort_by_key(|record| ids.iter().position(|id| *id == record.task.id));
        Ok(records)
    }

    /// Returns links to what these tasks depend on. Only the owner gets any.
    pub(super) async fn dependency_links(&self, caller: &Caller, tasks: &[Task]) -> Result<HashMap<TaskId, TaskLink>> {
        if !caller.is_owner() {
            return Ok(HashMap::new());
        }
        let ids: BTreeSet<&TaskId> = tasks.iter().flat_map(|task| &task.depends_on).collect();
        let mut links = HashMap::new();
        for some in ids.into_iter().cloned().collect::<Vec<_>>().chunks(500) {
            links.extend(
                self.store.task_records(caller, some, 0).await?.iter().map(|each| (each.task.id.clone(), each.into())),
            );
        }
        Ok(links)
    }

    async fn record_of(&self, caller: &Caller, task: &Task, extent: Extent) -> Result<TaskRecord> {
        let window = extent.window();
        let findings_seq = task.findings().map(|findings| findings.seq);
        let output_seq = task.check.as_ref().and_then(|check| check.output_seq);
        let seqs = [task.instructions_seq, task.result_seq, task.note_seq, task.remark_seq, findings_seq, output_seq];
        let seqs: Vec<i64> = seqs.into_iter().flatten().collect();
        let mut texts = self.store.pieces(&seqs, window).await?;
        texts.extend(self.store.details(task.title_seq, Window::WHOLE).await?);
        let (title, instructions) = self.store.first_texts(&task.id, window).await?;
        let summary = self.summary_of(caller, task).await?.map(|summary| summary.chars().skip(window.offset).collect());
        let mut text = |seq: Option<i64>| texts.remove(&seq?);
        Ok(TaskRecord {
            task: task.clone(),
            title: text(task.title_seq).unwrap_or(title),
            instructions: text(task.instructions_seq).unwrap_or(instructions),
            result: text(task.result_seq).or(summary),
            note: text(task.note_seq),
            remark: text(task.remark_seq),
            findings: text(findings_seq),
            check_output: text(output_seq),
        })
    }

    /// Adds what the task's holder is doing, and how soon a note would reach it.
    async fn add_activity(&self, caller: &Caller, view: &mut TaskView, task: &Task) -> Result<()> {
        let (Status::Claimed, Some(claim), Some(holder)) = (task.status, &task.claim_id, &task.claimed_by) else {
            return Ok(());
        };
        let is_a_job = self.store.directory().get(holder).is_some_and(Identity::is_worker);
        let is_running = is_a_job && !view.stalled && !view.has_lost_its_worker;
        let activity = if is_running { self.store.activity(&task.id, claim).await? } else { None };
        view.note_delivery = caller.is_owner().then_some(match &activity {
            Some(activity) if activity.is_steerable => NoteDelivery::AtOnce,
            _ if is_a_job => NoteDelivery::BeforeResult,
            _ => NoteDelivery::WithNextReply,
        });
        view.activity = activity.map(|activity| activity.line).filter(|line| !line.is_empty());
        Ok(())
    }

    /// Adds to each view what its task waits for.
    async fn add_blockers(&self, caller: &Caller, views: &mut [TaskView], tasks: &[Task]) -> Result<()> {
        let links = self.dependency_links(caller, tasks).await?;
        let shows_worker = |task: &Task| task.status == Status::Claimed && caller.is_owner();
        let needs_workers = tasks.iter().any(|task| task.status == Status::Queued || shows_worker(task));
        let workers = if needs_workers { self.workers().await? } else { Vec::new() };
        let directory = self.store.directory();
        for (view, task) in views.iter_mut().zip(tasks) {
            view.after = task.depends_on.iter().filter_map(|id| links.get(id).cloned()).collect();
            view.has_lost_its_worker = shows_worker(task) && has_lost_its_worker(task, &workers);
            view.waiting_for = task.waiting_for(&directory, clock::now(), |name| obstacle(&workers, name, task));
        }
        Ok(())
    }

    async fn add_history(&self, view: &mut TaskView, receipt: &Receipt, extent: Extent) -> Result<()> {
        let task = &receipt.task;
        let whole = Stretch::new(0, usize::MAX, extent.length(), receipt.occasion == Occasion::Reading);
        let stretch = match extent {
            Extent::Texts { .. } => return Ok(()),
            Extent::Whole => whole,
            Extent::Piece { event: None, .. } => Stretch { limit: EVENTS_IN_A_PIECE, ..whole },
            Extent::Piece { event: Some(from), offset, .. } => {
                Stretch { from, offset, limit: EVENTS_IN_A_PIECE, ..whole }
            }
        };
        let lines = self.history_lines(task, stretch).await?;
        if extent != Extent::Whole && lines.len() > LATEST_EVENTS {
            view.marks.latest_event = self.store.start_of_newest(&task.id, i64::MAX, LATEST_EVENTS).await?;
        }
        view.events = Some(lines);
        Ok(())
    }

    async fn news_in(&self, caller: &Caller, receipt: &Receipt) -> Result<Vec<News>> {
        let mut news = Vec::new();
        for event in self.store.past_events_at(receipt.news_for(caller), text::NOTE).await? {
            let Some(edited) = event.state else { continue };
            let title_seq = if edited.changed.contains(&Field::Title) { edited.title_seq } else { None };
            let instructions_seq =
                if edited.changed.contains(&Field::Instructions) { edited.instructions_seq } else { None };
            let mut texts =
                self.store.details(title_seq.into_iter().chain(instructions_seq), Window::first(PIECE)).await?;
            news.push(News {
                event: event.seq,
                version: if edited.is_plan() { receipt.task.version } else { edited.version },
                of_plan: edited.is_plan(),
                changed: edited.changed,
                truncated: false,
                note: event.details,
                title: title_seq.and_then(|seq| texts.remove(&seq)),
                instructions: instructions_seq.and_then(|seq| texts.remove(&seq)),
            });
        }
        Ok(news)
    }

    async fn notes_of(&self, task: &Task) -> Result<Vec<NoteView>> {
        let notes = task.standing_notes();
        if notes.iter().all(|note| Some(note.seq) == task.note_seq && note.question.is_none()) {
            return Ok(Vec::new());
        }
        let seqs: Vec<i64> = notes.iter().map(|note| note.seq).collect();
        let mut questions =
            self.store.details(notes.iter().filter_map(|note| note.question), Window::first(1_000)).await?;
        let view = |(event, note): (PastEvent, &Note)| NoteView {
            event: event.seq,
            action: event.action,
            truncated: false,
            question: note.question.and_then(|seq| questions.remove(&seq)),
            note: event.details.unwrap_or_default(),
        };
        Ok(self.store.past_events_at(&seqs, text::NOTE).await?.into_iter().zip(&notes).map(view).collect())
    }

    async fn add_steps(&self, caller: &Caller, view: &mut TaskView, plan: &Task, extent: Extent) -> Result<()> {
        let is_whole = extent.length() == usize::MAX;
        let length = if is_whole { usize::MAX } else { 0 };
        let records = self.records_in_order(caller, &plan.steps, length).await?;
        let directory = self.store.directory();
        let key_of = |task: &Task| task.key.as_deref().unwrap_or(REDACTED).to_owned();
        let name_of = |id: &TaskId| {
            records.iter().find(|step| step.task.id == *id).map_or(id.to_string(), |step| key_of(&step.task))
        };
        for TaskRecord { task, title, .. } in &records {
            view.covered_by.extend(covers(task, &directory));
            view.steps.push(StepView {
                key: key_of(task),
                id: task.id.clone(),
                title: title.clone(),
                assigned_to: task.assigned_to.name().into(),
                status: task.status,
                review_by: task.review_by.as_ref().map(|reviewer| reviewer.name().into()),
                depends_on: task.depends_on.iter().map(name_of).collect(),
                requires_completion_approval: task.requires_completion_approval,
                task: None,
            });
        }
        view.covered_by.sort();
        view.covered_by.dedup();
        if is_whole {
            let tasks: Vec<Task> = records.iter().map(|record| record.task.clone()).collect();
            for ((step, mut whole), task) in view.steps.iter_mut().zip(self.listed(caller, records).await?).zip(&tasks)
            {
                self.add_activity(caller, &mut whole, task).await?;
                whole.files = self.store.attachments(&whole.id).await?;
                step.task = Some(whole.into());
            }
        }
        Ok(())
    }

    /// Adds what a holder needs to begin: its inputs, its plan's goal and a checkpoint.
    async fn add_briefing(&self, caller: &Caller, view: &mut TaskView, receipt: &Receipt) -> Result<()> {
        let task = &receipt.task;
        if let Some(name) = &task.project
            && let Some(project) = self.store.projects().await?.into_iter().find(|project| project.name == *name)
        {
            view.project_branch = Some(project.branch);
            view.project_notes = project.notes;
        }
        let mut plan_id = task.plan_id.clone();
        let mut inputs = Vec::new();
        for input in self.records_in_order(caller, &task.inputs().cloned().collect::<Vec<_>>(), PIECE).await? {
            let mut asked = None;
            if task.reviews.as_ref() == Some(&input.task.id) {
                plan_id = input.task.plan_id.clone();
                asked = Some(self.request_under_review(&input).await?);
            }
            inputs.push(Input {
                instructions: asked.as_ref().map(|asked| asked.instructions.clone()),
                notes: asked.as_ref().map(|asked| asked.notes.clone()).unwrap_or_default(),
                earlier_findings: asked.and_then(|asked| asked.findings).map(|(_, findings)| findings),
                files: self.store.attachments(&input.task.id).await?,
                result: input.result.or(self.summary_of(caller, &input.task).await?),
                check: input.task.check.map(|check| CheckView::new(*check, None)),
                commit: input.task.commit.or(input.task.run.and_then(|run| run.net.commit)),
                id: input.task.id,
                title: input.title,
                claimed_by: input.task.claimed_by,
                truncated: false,
            });
        }
        view.inputs = Some(inputs);
        for place in plan_id.as_deref().into_iter().chain(task.topic_id.as_deref()) {
            view.files.extend(self.store.attachments(place).await?);
        }
        for plan in self.store.task_records(caller, plan_id.as_slice(), PIECE).await? {
            let seqs: Vec<i64> = plan.task.standing_notes().iter().map(|note| note.seq).collect();
            let notes = self
                .store
                .past_events_at(&seqs, text::NOTE)
                .await?
                .into_iter()
                .filter_map(|event| event.details)
                .collect();
            view.plan = Some(PlanView {
                id: plan.task.id,
                title: plan.title,
                truncated: false,
                goal: plan.instructions,
                notes,
            });
        }
        let before = if receipt.occasion == Occasion::Claim { task.seq } else { i64::MAX };
        view.checkpoint = Some(self.checkpoint_for(task, before).await?);
        Ok(())
    }

    /// Returns the task's newest checkpoint before event `before`, or else that of its role.
    pub(super) async fn checkpoint_for(&self, task: &Task, before: i64) -> Result<Option<CheckpointView>> {
        let checkpoint = match self.store.checkpoint_of_task(&task.id, before).await? {
            None => self.store.checkpoints(task.claimed_role.as_deref().unwrap_or_default(), before, 1).await?.pop(),
            own => own,
        };
        Ok(checkpoint.map(|checkpoint| {
            let is_foreign = checkpoint.task_id.as_ref().is_some_and(|id| *id != task.id);
            CheckpointView {
                note: is_foreign.then_some("It belongs to another task: its next_action is not yours."),
                checkpoint,
            }
        }))
    }
}
