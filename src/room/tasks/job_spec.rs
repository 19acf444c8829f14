//! Building the `JobSpec` for the worker that holds a task.

use std::collections::BTreeSet;

use super::revisions::{Graph, revision_of};
use crate::{
    domain::{
        access::{
            identity::{self, Caller, OWNER},
            policy::Action,
        },
        error::{Code, Result, error},
        id::{ClaimId, CommentId, TaskId, TopicId},
        jobs::{
            Attachment, Conversation, Input, JobSpec, Role, Stage, TaskRequest, Thread, Turn,
            changes::ObjectId,
            protocol::{Assignment, GetJob},
            revision::Work,
            run::Run,
        },
        projects::Scope,
        record::event::Verb,
        tasks::{Mode, Status, Task, TaskKind, review::Verdict},
        text,
    },
    room::{RoleView, Room},
    store::{PastEvent, TaskRecord, Window},
};

const LONGEST_THREAD: usize = 20;
const COMMENTS_AROUND_A_MENTION: usize = 30;
/// The events in which a holder says what it did.
const ATTEMPTS: [Verb; 5] = [Verb::Progress, Verb::Released, Verb::HandedOver, Verb::Failed, Verb::ResultReported];
const MOST_ATTEMPTS: usize = 20;
const LONGEST_ATTEMPT: usize = 2_000;

fn was_held_before(task: &Task) -> bool {
    task.holders.values().sum::<u32>() > 1
}

impl Room {
    pub async fn job(&self, caller: &Caller, GetJob { task_id, scope }: GetJob) -> Result<Assignment> {
        self.authorize(caller, Action::ReportRun).await?;
        let task = match self.store.task(caller, &TaskId::prefix(&task_id)?).await {
            Err(gone) if gone.code == Code::NotFound => {
                return Ok(Assignment { job: None, is_over: true, redacted_at: None });
            }
            task => task?,
        };
        let job = match &task.claim_id {
            Some(claim_id) if task.status == Status::Claimed && task.holder() == Some(&caller.name) => {
                Some(self.job_spec(caller, &task, claim_id, &scope).await?.into())
            }
            _ => None,
        };
        let redacted_at = self.latest_event(&task, &[Verb::Redacted], 0).await?.map(|event| event.seq);
        Ok(Assignment { job, is_over: task.status.is_final(), redacted_at })
    }

    async fn job_spec(&self, caller: &Caller, task: &Task, claim_id: &ClaimId, scope: &Scope) -> Result<JobSpec> {
        // This is read before any text, so that a redaction in between counts as later than the run.
        let last_redaction = self.store.last_redaction().await?;
        let record = self.whole_record(caller, &task.id).await?;
        let record = record.ok_or_else(|| error!(NotFound, "the task is no longer yours to read."))?;
        let request = self.request_of(&record).await?;
        let stage = self.stage_of(task).await?;
        let projects = self.store.projects().await?;
        let project = projects.iter().find(|project| Some(&project.name) == task.project.as_ref()).cloned();

        let mut inputs = Vec::new();
        let mut reviewed = None;
        for input in self.records_in_order(caller, &task.inputs().cloned().collect::<Vec<_>>(), usize::MAX).await? {
            let is_reviewed = task.reviews.as_ref() == Some(&input.task.id);
            inputs.push(Input {
                id: input.task.id.clone(),
                title: input.title.clone(),
                holder: input.task.claimed_by.clone(),
                result: input.result.clone().or(self.summary_of(caller, &input.task).await?).unwrap_or_default(),
                files: self.attachments_of(Some(&input.task.id)).await?,
                request: if is_reviewed { Some(self.request_under_review(&input).await?) } else { None },
            });
            if is_reviewed {
                reviewed = Some(input);
            }
        }
        let subject = reviewed.as_ref().unwrap_or(&record);
        let mut plan = None;
        if let Some(id) = &subject.task.plan_id
            && let Some(record) = self.whole_record(caller, id).await?
        {
            plan = Some(self.request_of(&record).await?);
        }
        let mut role = None;
        if task.is_for_a_role() {
            let RoleView { name, built_in, profile } = self.role(caller, task.assigned_to.name()).await?;
            let craft = if built_in { identity::craft_in(&profile) } else { None };
            role = Some(Role { name, is_craft: craft.is_some(), profile: craft.unwrap_or(&profile).into() });
        }
        let repository = project.as_ref().map(|project| &project.repository).or(scope.repository());
        let (work, foreign_work) = self.work_for(task, subject, repository).await?;

        Ok(JobSpec {
            task_id: task.id.clone(),
            claim_id: claim_id.clone(),
            version: task.version,
            seq: task.seq,
            lease: self.store.lease(),
            stage,
            kind: task.kind(),
            mode: task.mode,
            is_approved: self.is_approved(task).await?,
            consultation: task.consultation.as_deref().cloned(),
            takes_closing_line: task.takes_closing_line(),
            takes_plan: task.takes_plan(),
            staffed_roles: if task.takes_plan() && task.plan_id.is_none() {
                self.staffed_roles(task).await?
            } else {
                Vec::new()
            },
            role,
            is_served: scope.serves(task.project.as_deref(), &projects),
            project,
            plan,
            inputs,
            files: self.attachments_of(Some(&task.id)).await?,
            plan_files: self.attachments_of(subject.task.plan_id.as_deref()).await?,
            topic_files: self.attachments_of(task.topic_id.as_deref()).await?,
            topic: self.conversation_around(task).await?,
            checkpoint: self.checkpoint_text(task).await?,
            attempts: self.attempts_at(task).await?,
            thread: self.thread_of(caller, task, &request, stage, last_redaction).await?,
            request,
            work,
            foreign_work,
            last_run: task.run.as_deref().cloned(),
            last_redaction,
        })
    }

    async fn whole_record(&self, caller: &Caller, id: &TaskId) -> Result<Option<TaskRecord>> {
        Ok(self.store.task_records(caller, std::slice::from_ref(id), usize::MAX).await?.pop())
    }

    async fn latest_event(&self, task: &Task, verbs: &[Verb], length: usize) -> Result<Option<PastEvent>> {
        Ok(self.store.latest_events(&task.id, verbs, 1, length).await?.pop())
    }

    async fn is_approved(&self, task: &Task) -> Result<bool> {
        Ok(match task.kind() {
            TaskKind::Consultation | TaskKind::Reply | TaskKind::Check | TaskKind::Landing => false,
            // The owner has yet to read the goal's plan, and the goal's text may come from a stranger's issue.
            TaskKind::Goal => false,
            // A task with a reviewer never starts without the owner's approval, so that covers its review.
            TaskKind::Review => true,
            // Only work that the owner has approved or accepted is repaired.
            TaskKind::Work if task.repairs.is_some() => true,
            TaskKind::Work | TaskKind::Plan => {
                task.created_by == OWNER || self.latest_event(task, &[Verb::DispatchApproved], 0).await?.is_some()
            }
        })
    }

    async fn stage_of(&self, task: &Task) -> Result<Stage> {
        use Verb::*;
        let turns = [Claimed, Resumed, Progress, CompletionRejected, ReviewFailed, CheckFailed, Answered];
        Ok(match self.latest_event(task, &turns, 0).await?.map(|event| event.action) {
            Some(Progress) => Stage::UnderWay,
            Some(CompletionRejected | ReviewFailed | CheckFailed | Answered) => {
                Stage::SentBack { was_edited: task.title_seq.or(task.instructions_seq).is_some() }
            }
            // A role's task may have been with a chat, which leaves no run.
            _ => Stage::Claimed {
                has_begun: task.run.as_deref().is_some_and(Run::has_begun)
                    || (task.is_for_a_role() && was_held_before(task) && task.run.is_none()),
            },
        })
    }

    async fn request_of(&self, record: &TaskRecord) -> Result<TaskRequest> {
        let notes = record.task.standing_notes();
        let seqs = notes.iter().flat_map(|note| note.question.into_iter().chain([note.seq]));
        let check = record.task.check.as_deref().cloned();
        let output_seq = check.as_ref().and_then(|check| check.output_seq);
        let texts = self.store.details(seqs.chain(output_seq), Window::WHOLE).await?;
        let notes = notes.iter().filter_map(|note| {
            let question = note.question.and_then(|seq| texts.get(&seq));
            let start = question.map(|question| format!("Asked: {}\nAnswered: ", text::preview(question, 1_000)));
            Some(start.unwrap_or_default() + texts.get(&note.seq)?)
        });
        let failed = record.task.findings().filter(|findings| findings.verdict == Verdict::Fail);
        Ok(TaskRequest {
            title: record.title.clone(),
            instructions: record.instructions.clone(),
            notes: notes.collect(),
            findings: failed.map(|findings| findings.by.clone()).zip(record.findings.clone()),
            check: check.map(|check| (check, output_seq.and_then(|seq| texts.get(&seq).cloned()))),
        })
    }

    /// Returns the task's request with the findings of the last review that failed it, which the next reviewer must see
    /// mended.
    pub(super) async fn request_under_review(&self, record: &TaskRecord) -> Result<TaskRequest> {
        let mut request = self.request_of(record).await?;
        let reviews = self.store.reviews_of(std::slice::from_ref(&record.task.id)).await?;
        let last = reviews.into_iter().rfind(|review| review.status == Status::Completed);
        if let Some(failed) = last.filter(|review| review.verdict == Some(Verdict::Fail)) {
            let findings = self.store.details(failed.result_seq, Window::WHOLE).await?.into_values().next();
            request.findings = failed.claimed_by.zip(findings);
        }
        Ok(request)
    }

    /// Returns the roles that a worker of the task's project covers, or whose own agent has ever connected.
    async fn staffed_roles(&self, task: &Task) -> Result<Vec<String>> {
        let mut roles = BTreeSet::new();
        for agent in self.agents(&Caller::owner()).await?.into_iter().filter(|agent| !agent.identity.revoked) {
            // A worker that has yet to start has not said what it serves.
            let serves = task.project.as_ref().is_none_or(|project| agent.projects.contains(project));
            if serves || agent.worker.is_none() {
                roles.extend(agent.terms.covers);
            }
            roles.extend(agent.last_seen.and(agent.identity.role));
        }
        Ok(roles.into_iter().collect())
    }

    /// Returns what the job starts from, and the tasks whose changes it cannot have. For a review, `subject` is what it
    /// reviews.
    async fn work_for(
        &self,
        task: &Task,
        subject: &TaskRecord,
        repository: Option<&ObjectId>,
    ) -> Result<(Work, Vec<TaskId>)> {
        let own = revision_of(subject);
        let mut graph = Graph::new(&self.store);
        if task.is_review() && own.is_some() {
            return Ok((graph.work(Vec::new(), own).await?, Vec::new()));
        }
        let mut earlier = subject.task.depends_on.clone();
        // A question is about the owner's files, whatever its thread began with.
        if subject.task.kind() == TaskKind::Work {
            earlier.extend(subject.task.continues.clone());
        }
        let mut foreign = Vec::new();
        let mut revision_here = |record: &TaskRecord| {
            let revision = revision_of(record)?;
            let is_foreign = match (&record.task.project, &task.project) {
                (Some(its), Some(ours)) => its != ours,
                _ => revision.is_foreign_to(repository),
            };
            if is_foreign && !revision.is_empty {
                foreign.push(record.task.id.clone());
            }
            (!is_foreign).then_some(revision)
        };
        let inputs = graph.upstream(earlier).await?.iter().filter_map(&mut revision_here).collect();
        let own = revision_here(subject);
        Ok((graph.work(inputs, own).await?, foreign))
    }

    async fn attachments_of(&self, place: Option<&str>) -> Result<Vec<Attachment>> {
        let Some(place) = place else { return Ok(Vec::new()) };
        let files = self.store.attachments(place).await?.into_iter();
        Ok(files
            .map(|file| Attachment { is_text: file.is_text(), id: file.id, name: file.name, attached_by: file.actor })
            .collect())
    }

    async fn conversation_around(&self, task: &Task) -> Result<Option<Conversation>> {
        let (Some(id), Some(mention)) = (&task.topic_id, task.answers) else { return Ok(None) };
        let mut comments = Vec::new();
        for end in [mention.0 + 1, i64::MAX] {
            comments.extend(self.store.comments_before(id, CommentId(end), COMMENTS_AROUND_A_MENTION + 1).await?);
        }
        comments.sort_by_key(|comment| comment.id);
        comments.dedup_by_key(|comment| comment.id);
        Ok(Some(Conversation {
            title: self.store.topic(&TopicId::prefix(id)?).await?.title,
            comments: comments.iter().map(|each| format!("[{}] {}: {}", each.id, each.actor, each.body)).collect(),
        }))
    }

    async fn checkpoint_text(&self, task: &Task) -> Result<Option<String>> {
        let newest = self.checkpoint_for(task, i64::MAX).await?.map(|view| view.checkpoint);
        // Another task's next action would only mislead.
        let Some(saved) = newest.filter(|saved| saved.task_id.as_ref().is_none_or(|id| *id == task.id)) else {
            return Ok(None);
        };
        let mut text = format!("Saved by {}.\n\n{}", saved.actor, saved.summary);
        text += &format!("\n\nNext action: {}", saved.next_action);
        text.extend(saved.blockers.map(|blockers| format!("\n\nBlockers: {blockers}")));
        text.extend(saved.artifacts.map(|artifacts| format!("\n\nArtifacts: {artifacts}")));
        Ok(Some(text))
    }

    async fn attempts_at(&self, task: &Task) -> Result<Vec<String>> {
        if !was_held_before(task) || (task.mode == Mode::ReadOnly && !task.is_for_a_role()) {
            return Ok(Vec::new());
        }
        let events = self.store.latest_events(&task.id, &ATTEMPTS, MOST_ATTEMPTS, LONGEST_ATTEMPT + 1).await?;
        let line = |event: PastEvent| {
            let said = text::preview(&event.details.unwrap_or_default(), LONGEST_ATTEMPT);
            format!("{}, {}: {said}", event.actor, event.action)
        };
        Ok(events.into_iter().rev().map(line).collect())
    }

    async fn thread_of(
        &self,
        caller: &Caller,
        task: &Task,
        request: &TaskRequest,
        stage: Stage,
        last_redaction: Option<i64>,
    ) -> Result<Thread> {
        // Any text may have been in a session's prompts, so none is resumed after a redaction.
        let session = |task: &Task| {
            let run = task.run.as_ref().filter(|run| run.last_redaction == last_redaction)?;
            Some((run.backend.clone(), run.thread_id.clone()?))
        };
        let first = task.thread_start.as_ref().or(task.continues.as_ref()).unwrap_or(&task.id).clone();
        let mut thread = Thread { first, sessions: Vec::new(), turns: Vec::new(), files: Vec::new(), is_longer: false };
        let mut next = task.continues.clone();
        for _ in 0..LONGEST_THREAD {
            let Some(id) = next.take() else { break };
            // A task that this worker cannot read was another worker's, before the thread was reassigned.
            let Some(earlier) = self.whole_record(caller, &id).await? else { break };
            thread.sessions.extend(session(&earlier.task));
            let asked = TaskRequest { findings: None, check: None, ..self.request_of(&earlier).await? };
            if let Some(answered) = earlier.result {
                thread.turns.insert(0, Turn { asked: asked.words(earlier.task.kind()) + &asked.remarks(), answered });
                thread.files.extend(earlier.task.consultation.into_iter().flat_map(|asked| asked.files));
            }
            next = earlier.task.continues;
        }
        thread.is_longer = next.is_some();
        if let Stage::SentBack { .. } = stage {
            thread.sessions = session(task).into_iter().collect();
            let last = self.latest_event(task, &[Verb::ResultReported, Verb::Asked], usize::MAX).await?;
            let answered = last.and_then(|event| event.details);
            thread.turns.extend(answered.map(|answered| Turn { asked: request.words(task.kind()), answered }));
        }
        Ok(thread)
    }
}
