//! What holds after any sequence of commands.

use std::{collections::BTreeMap, time::Duration};

use futures_util::FutureExt;
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{
    flow::{Flow, TaskReader, Wording, Written},
    inbox::Recipient,
    review::Verdict,
    *,
};
use crate::domain::{
    access::{
        identity::Caller,
        pause::{Cause, Pause},
    },
    record::event::{Head, Verb},
};

const LEASE: Duration = Duration::from_hours(2);
/// Two chats share a token, and `night` is a worker that covers both roles.
const CHATS: [&str; 6] = ["engineering", "qa-release", "codex", "codex", "night", "dot"];

#[derive(Debug, Clone)]
enum Move {
    Claim,
    Resume,
    /// With the claim id that this chat was last given, or with none.
    Update(HolderAction, Option<Verdict>, bool),
    Withdraw,
    Decide(Decision),
    Wait(Duration),
    Checkpoint,
    Pause,
    Revoke,
}

fn role(name: &str) -> Assignee {
    Assignee::Role(name.into())
}

fn any_move() -> impl Strategy<Value = Move> {
    let to = |assignee| Edit { assigned_to: Some(assignee), ..Edit::default() };
    let reviewer = |review_by| Decision::Edit(Edit { review_by: Some(review_by), ..Edit::default() });
    let decisions = vec![
        Decision::Reject,
        Decision::Answer,
        Decision::Answer,
        Decision::Cancel,
        Decision::Reassign(Edit::default()),
        Decision::Reassign(to(role("qa-release"))),
        Decision::Edit(Edit::default()),
        Decision::Edit(to(Assignee::Identity("codex".into()))),
        reviewer(Some(Assignee::Identity("codex".into()))),
        reviewer(None),
    ];
    let works = vec![HolderAction::Progress, HolderAction::Release, HolderAction::Ask, HolderAction::Fail];
    let verdicts = vec![None, Some(Verdict::Pass), Some(Verdict::Pass), Some(Verdict::Fail)];
    prop_oneof![
        30 => Just(Move::Claim),
        2 => Just(Move::Resume),
        6 => (select(works), any::<bool>()).prop_map(|(work, with_id)| Move::Update(work, None, with_id)),
        40 => select(verdicts).prop_map(|verdict| Move::Update(HolderAction::Report, verdict, true)),
        1 => Just(Move::Withdraw),
        10 => Just(Move::Decide(Decision::Approve)),
        5 => select(decisions).prop_map(Move::Decide),
        4 => (1..200u64).prop_map(|minutes| Move::Wait(Duration::from_mins(minutes))),
        1 => Just(Move::Checkpoint),
        1 => select(vec![Move::Pause, Move::Pause, Move::Revoke]),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_invariants_hold(moves in prop::collection::vec((0..CHATS.len(), 0..24usize, any_move()), 1..400)) {
        let mut board = Board::with_a_plan();
        for (chat, task, next) in moves {
            board.play(chat, task, next)?;
        }
    }
}

struct Board {
    tasks: BTreeMap<TaskId, Task>,
    directory: Directory,
    now: Time,
    head: Head,
    /// By chat and task.
    claims: BTreeMap<(usize, TaskId), String>,
}

impl TaskReader for Board {
    async fn tasks(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        Ok(ids.iter().map(|id| self.tasks[id].clone()).collect())
    }

    async fn dependants(&self, id: &TaskId) -> Result<Vec<Task>> {
        Ok(self.tasks.values().filter(|task| task.depends_on.contains(id)).cloned().collect())
    }

    async fn title(&self, _: &Task) -> Result<String> {
        Ok("Title".into())
    }
}

impl Board {
    /// Two reviewed steps, and a third that waits for both and for the owner.
    fn with_a_plan() -> Self {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let mut identities = Identity::defaults(now);
        identities.retain(|identity| identity.name == OWNER || CHATS.contains(&&*identity.name));
        let roles = vec!["engineering".to_owned(), "qa-release".to_owned()];
        let mut night = Identity::new("night", "test", Class::Worker, None, now);
        night.terms.covers.clone_from(&roles);
        identities.push(night);
        let directory = Directory::new(identities, roles);
        let mut board = Self { tasks: BTreeMap::new(), directory, now, head: Head::default(), claims: BTreeMap::new() };

        let mut plan = Task::new(TaskId::generate(), "dot", Assignee::Identity(OWNER.into()), now);
        let mut steps = [(); 3].map(|()| Task::new(TaskId::generate(), "dot", role("engineering"), now));
        plan.steps = steps.iter().map(|step| step.id.clone()).collect();
        steps[2].depends_on = plan.steps[..2].into();
        steps[2].dependencies = Dependencies::Waiting;
        for step in &mut steps {
            step.plan_id = Some(plan.id.clone());
            step.requires_completion_approval = !step.depends_on.is_empty();
            step.review_by = step.depends_on.is_empty().then(|| role("qa-release"));
        }
        let mut flow = board.flow();
        for task in [&plan].into_iter().chain(&steps) {
            flow.submit(task, false, Wording { title: String::new(), instructions: String::new(), fingerprint: None });
        }
        board.commit(settle(flow)).unwrap();
        board
    }

    fn context(&self) -> Context<'_> {
        Context { now: self.now, seq: self.head.seq + 1, lease: LEASE, directory: &self.directory }
    }

    fn flow(&self) -> Flow<'_, Self> {
        Flow::new(self, self.context())
    }

    fn caller(&self, chat: usize) -> Caller {
        Caller::of(self.directory.get(CHATS[chat]).unwrap(), None)
    }

    fn play(&mut self, chat: usize, position: usize, next: Move) -> Result<(), TestCaseError> {
        let mut open: Vec<Task> = self.tasks.values().filter(|task| !task.status.is_final()).cloned().collect();
        open.sort_by_key(|task| task.first_seq);
        let Some(task) = open.get(position % open.len().max(1)) else { return Ok(()) };
        let mut agent = self.directory.get(CHATS[chat]).unwrap().clone();
        match next {
            Move::Wait(span) => self.now = self.now.plus(span),
            Move::Pause => agent.pause = Some(Pause::new(Cause::Quota, Some(self.now.plus(LEASE)))),
            Move::Revoke => agent.revoked = !agent.revoked,
            _ if agent.revoked => return Ok(()),
            _ => {}
        }
        self.directory = self.directory.with(&agent);

        let caller = self.caller(chat);
        let claim_id = ClaimId::generate();
        let known_claim = self.claims.get(&(chat, task.id.clone())).cloned();
        let mut flow = self.flow();
        let mut apply = |command, caller: &Caller| flow.apply(task, &command, caller, Some("note".into())).is_ok();
        let mut has_claimed = false;
        match next {
            Move::Claim => has_claimed = apply(Command::Claim { role: None, claim_id: claim_id.clone() }, &caller),
            Move::Resume => has_claimed = apply(Command::Resume { claim_id: claim_id.clone() }, &caller),
            // A chat that has never claimed has no work to report.
            Move::Update(..) if known_claim.is_none() => {}
            Move::Update(work, verdict, with_id) => {
                let update = HolderUpdate {
                    verdict,
                    ..HolderUpdate::new(work, if with_id { known_claim.clone() } else { None })
                };
                if apply(Command::Update(update), &caller) {
                    prop_assert_eq!(known_claim.as_deref(), task.claim_id.as_deref(), "a displaced chat worked");
                }
            }
            Move::Withdraw => drop(apply(Command::Withdraw, &caller)),
            Move::Decide(decision) => {
                prop_assert!(
                    !apply(Command::Decide { decision: decision.clone(), version: None }, &caller),
                    "an agent decided"
                );
                apply(Command::Decide { decision, version: None }, &Caller::owner());
            }
            Move::Checkpoint => flow.advance(task, |task, at| task.renew(&caller, "engineering", at)),
            Move::Wait(_) | Move::Pause | Move::Revoke => {
                open.iter().for_each(|task| flow.advance(task, Task::reconsider))
            }
        }
        self.commit(settle(flow))?;
        if has_claimed {
            self.claims.insert((chat, task.id.clone()), claim_id.to_string());
        }
        for task in self.tasks.values().filter(|task| !task.status.is_final()) {
            prop_assert!(self.waits_on_someone(task), "it waits on nobody: {task:?}");
        }
        Ok(())
    }

    fn commit(&mut self, flow: Vec<Written>) -> Result<(), TestCaseError> {
        for written in flow {
            let (Written::Submitted(transition, _) | Written::Changed(_, transition)) = written else { continue };
            let Transition { task, event } = *transition;
            let event = event.seal(&mut self.head, &[]);
            prop_assert_eq!(event.seq, task.seq);
            prop_assert_eq!(Task::after(&event), Some(task.clone()), "the event records the change");
            prop_assert_eq!(task.lease_expires_at.is_some(), task.status == Status::Claimed);
            if let Some(before) = self.tasks.get(&task.id) {
                self.check(before, &task, event.verb, &event.actor)?;
            }
            self.tasks.insert(task.id.clone(), task);
        }
        Ok(())
    }

    fn check(&self, before: &Task, task: &Task, verb: Verb, actor: &str) -> Result<(), TestCaseError> {
        prop_assert!(!before.status.is_final(), "left {}", before.status);
        prop_assert_eq!(task.version, before.version + 1);
        prop_assert!((before.failed_reviews..=3).contains(&task.failed_reviews));
        match verb {
            Verb::DispatchApproved | Verb::CompletionApproved => prop_assert_eq!(actor, OWNER),
            Verb::Claimed => {
                prop_assert!(before.status == Status::Queued || before.is_stalled(self.now));
                prop_assert!(
                    task.plan_id.iter().all(|plan| self.tasks[plan].status == Status::Running),
                    "an unapproved step"
                );
                prop_assert!(task.depends_on.iter().all(|id| self.tasks[id].status == Status::Completed), "too early");
                prop_assert!(self.directory.get(actor).unwrap().pause_at(self.now).is_none(), "claimed while paused");
            }
            Verb::ReviewPassed => prop_assert!(!task.holders.contains_key(actor), "{actor} passed their own work"),
            _ => {}
        }
        if task.status == Status::Completed && verb != Verb::CompletionApproved {
            prop_assert!(!task.requires_completion_approval && !task.outdated);
            prop_assert!(task.review_by.is_none() || verb == Verb::ReviewPassed, "completed unreviewed");
        }
        Ok(())
    }

    /// An agent that can act on it has it in their inbox, a pause will end, or it waits for a task of which that holds.
    fn waits_on_someone(&self, task: &Task) -> bool {
        let needs = task.needs();
        let can_act = |agent: &Identity| {
            let recipients = Caller::of(agent, None).inbox_recipients(None);
            !agent.revoked
                && !task.barred.contains(&agent.name)
                && recipients.iter().any(|each| needs.contains_key(each))
        };
        let unapproved_plan = if task.status == Status::PendingApproval { task.plan_id.as_ref() } else { None };
        let running_steps = if task.status == Status::Running { &task.steps[..] } else { &[] };
        let others = task.depends_on.iter().chain(task.open_review()).chain(running_steps).chain(unapproved_plan);
        needs.contains_key(&Recipient::owner())
            || self.directory.identities.iter().any(can_act)
            || task.due_at().is_some()
            || others.map(|id| &self.tasks[id]).any(|other| !other.status.is_final() && self.waits_on_someone(other))
    }
}

fn settle(flow: Flow<'_, Board>) -> Vec<Written> {
    flow.settle().now_or_never().unwrap().unwrap()
}
