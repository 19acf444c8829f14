//! Adding, changing and removing projects, and choosing the project of a new task.

use std::collections::BTreeSet;

use crate::{
    domain::{
        access::{
            directory::Directory,
            identity::{self, Caller, Class, Identity, ROOM},
            policy::Action,
            token::Token,
        },
        error::{Result, refuse},
        id::TaskId,
        projects::{self, ALL, LONGEST_NOTES, NONE, Project},
        record::event::{Draft, Kind, Verb},
        spelling::{self, short},
        tasks::Task,
        text::{self, Screen},
        to_json,
    },
    room::{Issued, Room},
    store::{Outcome, Tx},
};

/// The project that new tasks get, or the reason why they get none.
#[derive(Default)]
pub(super) enum ProjectChoice {
    #[default]
    Nowhere,
    In(String),
    /// The caller named no project, so the tasks get that of the caller's folder, or the room's only one.
    Assumed(String),
    /// The tasks are for workers whose roots are different projects.
    Several,
    /// The tasks could belong to any of these projects.
    Unknown(Vec<String>),
}

impl ProjectChoice {
    /// Chooses one project for all of `tasks`. `named` is the caller's own choice.
    pub async fn of(tx: &Tx, caller: &Caller, named: Option<&str>, tasks: &[Task]) -> Result<Self> {
        let projects = tx.projects().await?;
        if let Some(named) = named {
            return Ok(projects::named_or_none(named, &projects)?.map_or(Self::Nowhere, Self::In));
        }
        if projects.is_empty() {
            return Ok(Self::Nowhere);
        }
        let exists = |name: &String| projects.iter().any(|project| project.name == *name);
        let earlier: BTreeSet<&TaskId> =
            tasks.iter().flat_map(|task| task.continues.iter().chain(&task.depends_on)).collect();
        let earlier = tx.tasks_with_ids(&earlier.into_iter().cloned().collect::<Vec<_>>()).await?;
        let inherited: BTreeSet<String> = earlier.into_iter().filter_map(|task| task.project).filter(exists).collect();
        if let (Some(name), 1) = (inherited.first(), inherited.len()) {
            return Ok(Self::In(name.clone()));
        }

        let presence = tx.presence().await?;
        let scopes = tasks.iter().filter_map(|task| presence.get(&task.worker(&tx.directory)?.name)?.scope.as_ref());
        let roots: BTreeSet<Option<&String>> = scopes
            .filter(|scope| scope.is_root())
            .map(|scope| scope.served(&projects).first().map(|project| &project.name))
            .collect();
        Ok(match (roots.first(), caller.working_project.clone().filter(exists), &projects[..]) {
            (Some(_), ..) if roots.len() > 1 => Self::Several,
            (Some(root), ..) => root.cloned().map_or(Self::Nowhere, Self::In),
            (None, Some(name), _) => Self::Assumed(name),
            (None, None, [only]) => Self::Assumed(only.name.clone()),
            (None, None, _) => Self::Unknown(projects.iter().map(|project| project.name.clone()).collect()),
        })
    }

    /// Gives the task its project. A worker cannot guess one, so its task is refused if there is a choice.
    pub fn assign(&self, task: &mut Task, tx: &Tx) -> Result<()> {
        match self {
            Self::In(name) => task.project = Some(name.clone()),
            Self::Assumed(name) => {
                task.project = Some(name.clone());
                task.is_project_assumed = task.worker(&tx.directory).is_some();
            }
            Self::Unknown(names) if task.may_reach_a_worker(&tx.directory) => refuse!(
                InvalidArgument,
                "`project` is required, because a worker may take this and there are several. Valid: {}, {NONE}.",
                names.join(", ")
            ),
            Self::Nowhere | Self::Several | Self::Unknown(_) => {}
        }
        Ok(())
    }
}

impl Room {
    pub async fn projects(&self, caller: &Caller) -> Result<Vec<Project>> {
        self.authorize(caller, Action::Read).await?;
        self.store.projects().await
    }

    pub async fn add_project(&self, caller: &Caller, project: Project) -> Result<Project> {
        self.save_project(caller, Verb::ProjectAdded, project).await
    }

    pub async fn set_project(&self, caller: &Caller, project: Project) -> Result<Project> {
        self.save_project(caller, Verb::ProjectChanged, project).await
    }

    async fn save_project(&self, caller: &Caller, verb: Verb, mut project: Project) -> Result<Project> {
        let directory = self.store.directory();
        project.branch = Screen(&directory).required("branch", &project.branch, text::TITLE)?;
        project.notes = Screen(&directory).optional("notes", project.notes.as_deref(), text::NOTE)?;
        if project.notes.as_ref().is_some_and(|notes| to_json(notes).len() > LONGEST_NOTES) {
            refuse!(TooLarge, "the notes are over {LONGEST_NOTES} bytes. Put the rest in a file of the repository.");
        }
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let projects = tx.projects().await?;
            if verb == Verb::ProjectAdded {
                project.name = new_project_name(&project.name, &tx.directory)?;
            } else if *projects::named(&project.name, &projects)? == project {
                return Ok(Outcome::unchanged(project));
            }
            let mut change = tx.change();
            change.save_project(Draft::new(&caller.name, verb, Kind::Project, &project.name, tx.now), &project);
            Ok(change.yielding(project))
        })
        .await
    }

    /// Gives the project's own worker a new token, and first its identity if it has none.
    pub async fn issue_project_token(&self, caller: &Caller, project: &str) -> Result<Issued> {
        let name = projects::worker_name(project);
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let (verb, mut identity) = match tx.directory.get(&name) {
                Some(known) => (Verb::TokenRotated, known.clone()),
                None => (Verb::AgentAdded, Identity::new(&name, ROOM, Class::Project, None, tx.now)),
            };
            let token = Token::generate();
            identity.set_token(Some(&token));
            let mut change = tx.change();
            change.save_identity(Draft::new(&caller.name, verb, Kind::Agent, &name, tx.now), &identity);
            Ok(change.yielding(Issued { name, token }))
        })
        .await
    }

    /// Removes a project, unless a task or a schedule needs it. Its finished tasks stay readable.
    pub async fn remove_project(&self, caller: &Caller, name: &str) -> Result<String> {
        let name = name.to_owned();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let name = projects::named(&name, &tx.projects().await?)?.name.clone();
            let is_its = |project: &Option<String>| project.as_ref() == Some(&name);
            if let Some(task) = tx.unfinished_tasks().await?.iter().find(|task| is_its(&task.project)) {
                refuse!(Conflict, "task {} of {name} is {}. Finish or cancel it first.", short(&task.id), task.status);
            }
            if let Some(schedule) = tx.schedules().await?.iter().find(|each| is_its(&each.routine.project)) {
                refuse!(
                    Conflict,
                    "the schedule {0} needs {name}. First run `agent-bridge schedule remove {0}`.",
                    schedule.name
                );
            }
            let mut change = tx.change();
            change.remove_project(Draft::new(&caller.name, Verb::ProjectRemoved, Kind::Project, &name, tx.now), &name);
            if let Some(mut worker) = tx.directory.get(&projects::worker_name(&name)).cloned() {
                worker.set_token(None);
                let draft = Draft::new(&caller.name, Verb::AgentRevoked, Kind::Agent, &worker.name, tx.now);
                change.save_identity(draft, &worker);
            }
            Ok(change.yielding(name))
        })
        .await
    }
}

/// Returns the name for a new project, or refuses one that is reserved or taken.
pub fn new_project_name(given: &str, directory: &Directory) -> Result<String> {
    let name = identity::slug("project's name", given)?;
    if [NONE, ALL].contains(&&*spelling::fold(&name)) {
        refuse!(InvalidArgument, "{name} is a reserved name. Choose another.");
    }
    if let Ok(taken) = projects::named(&name, &directory.projects) {
        refuse!(Conflict, "the project {0} already exists. `agent-bridge project set {0}` changes it.", taken.name);
    }
    let worker = projects::worker_name(&name);
    if directory.get(&worker).is_some_and(Identity::is_agent) || directory.role_or_removed(&worker).is_ok() {
        refuse!(Conflict, "its worker would be named {worker}, which is taken. Choose another name.");
    }
    Ok(name)
}
