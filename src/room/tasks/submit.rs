//! Putting a task into the room.

use serde::{Deserialize, Serialize};

use super::{Receipt, consult::ThreadChoice, queue::flow, work::repeated};
use crate::{
    domain::{
        access::{
            identity::{Caller, OWNER},
            policy::Action,
        },
        error::{Result, refuse},
        id::{TaskId, TopicId},
        is_default,
        jobs::run::Consultation,
        record::event::Kind,
        tasks::{self, Dependencies, MOST_DEPENDANTS, MOST_DEPENDENCIES, Mode, Priority, Task, flow::Wording},
        text::{self, Screen},
        to_json,
    },
    room::{Room, projects::ProjectChoice, retry},
    store::{Db, Outcome, Tx},
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    pub title: String,
    pub instructions: String,
    pub assigned_to: String,
    pub requires_completion_approval: Option<bool>,
    pub priority: Priority,
    pub depends_on: Vec<String>,
    pub topic_id: Option<String>,
    pub mode: Mode,
    pub continues: Option<String>,
    pub idempotency_key: Option<String>,
    #[serde(skip_deserializing)]
    pub consultation: Option<(Consultation, ThreadChoice)>,
    #[serde(skip_serializing_if = "is_default")]
    pub review_by: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    #[serde(rename = "ref", skip_serializing_if = "is_default")]
    pub reference: Option<String>,
}

const LONGEST_REFERENCE: usize = 500;

/// Returns the address of an issue, in a form that is safe in a link and in a commit's trailer.
pub(super) fn read_reference(given: Option<&str>, screen: &Screen) -> Result<Option<String>> {
    let Some(given) = screen.optional("ref", given, LONGEST_REFERENCE)? else { return Ok(None) };
    match url::Url::parse(&given) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.username().is_empty() => Ok(Some(url.into())),
        _ => refuse!(InvalidArgument, "`ref` must be an issue's web address, such as https://github.com/o/r/issues/7."),
    }
}

/// Returns the full ids of the named tasks, and whether they are completed. `known` are the dependencies that the task
/// has already.
pub(super) async fn resolve_dependencies(
    db: &Db,
    caller: &Caller,
    named: &[String],
    known: &[TaskId],
) -> Result<(Vec<TaskId>, Dependencies)> {
    if named.len() > MOST_DEPENDENCIES {
        refuse!(TooLarge, "`depends_on` names {} tasks and the limit is {MOST_DEPENDENCIES}.", named.len());
    }
    let mut ids = Vec::new();
    let mut statuses = Vec::new();
    for id in named {
        let task = db.task(caller, &TaskId::prefix(id)?).await?;
        task.check_not_passed_on()?;
        if task.goal.is_some() || task.extends.is_some() {
            refuse!(InvalidArgument, "{id} is complete before any of its work is done. Depend on the plan or a step.");
        }
        let adds_a_dependant = !task.status.is_final() && !known.contains(&task.id);
        if adds_a_dependant && db.dependant_count(&task.id).await? >= MOST_DEPENDANTS {
            refuse!(
                TooLarge,
                "{MOST_DEPENDANTS} tasks wait for {id}, which is the limit. Submit this one once it is completed."
            );
        }
        if !ids.contains(&task.id) {
            ids.push(task.id);
            statuses.push(task.status);
        }
    }
    Ok((ids, Dependencies::of(statuses)))
}

/// Returns the submission's fingerprint, and the task that is already doing what it asks for, if there is one.
///
/// One issue gets one task. Otherwise the owner, and a caller with a key, may ask for the same thing twice.
pub(super) async fn duplicate_of(
    tx: &Tx,
    task: &Task,
    of_wording: String,
    has_key: bool,
) -> Result<(String, Option<Task>)> {
    let fingerprint = task.reference.as_deref().map_or(of_wording, tasks::fingerprint_of_issue);
    if task.reference.is_none() && (has_key || task.created_by == OWNER) {
        return Ok((fingerprint, None));
    }
    let duplicate =
        tx.tasks_submitted_as(&fingerprint).await?.into_iter().find(|duplicate| duplicate.absorbs_duplicates(tx.now));
    Ok((fingerprint, duplicate))
}

impl Submission {
    pub(super) fn wording(&self, screen: &Screen) -> Result<Wording> {
        Ok(Wording {
            title: screen.required("title", &self.title, text::TITLE)?,
            instructions: screen.required("instructions", &self.instructions, text::DOCUMENT)?,
            fingerprint: None,
        })
    }

    /// Builds the task, with every name and id resolved.
    pub(super) async fn resolve(&self, tx: &Tx, caller: &Caller) -> Result<Task> {
        let mut task = self.resolve_as_step(tx, caller).await?;
        let project_choice =
            ProjectChoice::of(tx, caller, self.project.as_deref(), std::slice::from_ref(&task)).await?;
        project_choice.assign(&mut task, tx)?;
        Ok(task)
    }

    /// Builds the task without its project, which a step gets from its plan.
    pub(super) async fn resolve_as_step(&self, tx: &Tx, caller: &Caller) -> Result<Task> {
        let mut task = Task::new(TaskId::generate(), &caller.name, tx.directory.assignee(&self.assigned_to)?, tx.now);
        task.requires_completion_approval = self.requires_completion_approval.unwrap_or(true);
        task.priority = self.priority;
        task.mode = self.mode;
        task.reference = read_reference(self.reference.as_deref(), &Screen(&tx.directory))?;
        task.review_by = self.review_by.as_deref().map(|name| tx.directory.assignee(name)).transpose()?;
        let (depends_on, standing) = resolve_dependencies(tx, caller, &self.depends_on, &[]).await?;
        task.depends_on = depends_on;
        task.dependencies = standing;
        if let Some(id) = &self.topic_id {
            task.topic_id = Some(tx.topic(&TopicId::prefix(id)?).await?.id);
        }
        if let Some(id) = &self.continues {
            task.continue_from(&tx.task(caller, &TaskId::prefix(id)?).await?, caller, &tx.directory)?;
        }
        Ok(task)
    }
}

impl Room {
    pub async fn submit_task(&self, caller: &Caller, new: Submission) -> Result<Receipt> {
        let retry = retry::new(caller, Action::SubmitTask, new.idempotency_key.as_deref(), &new)?;
        let mut wording = new.wording(&Screen(&self.store.directory()))?;
        let digest =
            tasks::wording_digest(&wording.title, &wording.instructions, new.consultation.as_ref().map(to_json));
        let attempt = Action::SubmitTask.on(Kind::Task, new.continues.as_deref());
        self.write(caller, attempt, move |tx, caller| async move {
            if let Some(first) = repeated(&tx, retry.as_ref()).await? {
                return Ok(Outcome::unchanged(Receipt::of_write(first)));
            }
            let mut task = new.resolve(&tx, &caller).await?;
            let (fingerprint, duplicate) = duplicate_of(&tx, &task, task.fingerprint(&digest), retry.is_some()).await?;
            if let Some(duplicate) = duplicate {
                return Ok(Outcome::unchanged(Receipt::of_duplicate(duplicate)));
            }
            wording.fingerprint = Some(fingerprint);
            // This comes after the fingerprint. Otherwise a repeated question would continue the first, and so differ
            // from it.
            if let Some((consultation, thread)) = new.consultation {
                task.consultation = Some(consultation.into());
                if let Some(earlier) = thread.find(&tx, &task).await? {
                    task.join_thread_of(&earlier);
                }
            }
            let mut change = tx.change();
            let mut flow = flow(&tx, &change);
            let task = flow.submit(&task, task.starts_unasked(&tx.directory), wording);
            change.record_flow(flow.settle().await?);
            Ok(change.yielding(Receipt::of_write(task)).remembering(retry))
        })
        .await
    }
}
