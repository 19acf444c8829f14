//! What holds however the workers' deaths, their jobs' outcomes and the owner's decisions fall.
//!
//! Two workers take turns on one task, which moves through the room's own state machine.

use std::{collections::BTreeSet, time::Duration};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use strum::VariantArray;

use super::*;
use crate::{
    domain::{
        access::{
            directory::Directory,
            identity::{Assignee, Caller, Class, Identity, OWNER},
        },
        id::TaskId,
        jobs::run::ErrorType,
        record::event::Verb,
        tasks::{Command, Context, Decision, Edit, Mode, Status, Task, Transition},
        time::Time,
        to_json,
    },
    worker::backends::Fault,
};

const WORKERS: [&str; 2] = ["a", "b"];
const LEASE: Duration = Duration::from_hours(2);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Ending {
    Answer,
    LongAnswer,
    Failure,
    OutOfQuota,
    Stopped,
    Death,
}

#[derive(Debug, Clone, Copy)]
enum Move {
    /// The worker takes its next step. If that is a run, it changes a file or not, and ends like this.
    HolderAction(usize, bool, Ending),
    /// The room gets the worker's next call, and the worker dies before the reply.
    DieInCall(usize),
    Die(usize),
    LoseJournal(usize),
    Pause(usize),
    Approve,
    SendBack,
    Reassign,
    Cancel,
    Stall,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Ending::*;
    let ending = select(vec![Answer, Answer, LongAnswer, Failure, OutOfQuota, Stopped, Death]);
    let one = prop_oneof![
        120 => (0..2usize, any::<bool>(), ending).prop_map(|(worker, changes, end)| Move::HolderAction(worker, changes, end)),
        8 => (0..2usize).prop_flat_map(|worker| select(vec![Move::DieInCall(worker), Move::Die(worker)])),
        1 => (0..2usize).prop_map(Move::LoseJournal),
        6 => (0..2usize).prop_map(Move::Pause),
        12 => select(vec![Move::SendBack, Move::SendBack, Move::Reassign, Move::Reassign, Move::Stall]),
        1 => select(vec![Move::Approve, Move::Cancel]),
    ];
    prop::collection::vec(one, 1..250)
}

#[derive(Default)]
struct Process {
    journal: Option<String>,
    /// What it has in memory.
    in_hand: Option<(Entry, Step)>,
    /// The key of a report that is written and has not reached the room.
    owed: Option<String>,
}

struct World {
    task: Task,
    directory: Directory,
    now: Time,
    /// The last event was a job's start.
    is_under_way: bool,
    reports: BTreeSet<String>,
    workers: [Process; 2],
    /// How many files the runs have changed, each on top of the last.
    changes: usize,
    /// A journal was lost, or a worker was silent for a whole lease. Only then may a run lack earlier work.
    was_given_up_on: bool,
}

impl World {
    fn new(mode: Mode, is_for_a_role: bool) -> Self {
        let now: Time = "2100-01-01T00:00:00Z".parse().unwrap();
        let cover = |name| {
            let mut worker = Identity::new(name, name, Class::Worker, None, now);
            worker.terms.covers = vec!["ops".into()];
            worker
        };
        let directory = Directory::new(WORKERS.map(cover).into(), vec!["ops".into()]);
        let assignee = if is_for_a_role { Assignee::Role("ops".into()) } else { Assignee::Identity("a".into()) };
        let task = Task { mode, ..Task::new(TaskId::generate(), OWNER, assignee, now) };
        let task = task.submit(true, Context { now, seq: 1, lease: LEASE, directory: &directory }).task;
        let workers = Default::default();
        Self {
            task,
            directory,
            now,
            is_under_way: false,
            reports: [].into(),
            workers,
            changes: 0,
            was_given_up_on: false,
        }
    }

    fn at(&self) -> Context<'_> {
        Context { now: self.now, seq: self.task.seq + 1, lease: LEASE, directory: &self.directory }
    }

    fn caller(&self, worker: usize) -> Caller {
        Caller::of(&self.directory.identities[worker], None)
    }

    /// Says whether there was a transition.
    fn record(&mut self, transition: Option<Transition>) -> bool {
        let Some(Transition { task, event }) = transition else { return false };
        if !matches!(event.verb(), Verb::Stalled | Verb::Offered) {
            self.is_under_way = event.verb() == Verb::Progress;
        }
        self.task = task;
        true
    }

    fn decide(&mut self, decision: Decision) {
        let command = Command::Decide { decision, version: None };
        self.record(self.task.apply(&command, &Caller::owner(), Some("Note".into()), self.at()).ok());
    }

    fn play(&mut self, next: Move) {
        match next {
            Move::HolderAction(worker, changes, ending) => self.work(worker, changes, ending, false),
            Move::DieInCall(worker) => self.work(worker, false, Ending::Death, true),
            Move::Die(worker) => self.workers[worker].in_hand = None,
            Move::LoseJournal(worker) => (self.workers[worker], self.was_given_up_on) = (Process::default(), true),
            Move::Pause(worker) => {
                self.record(self.task.take_from(WORKERS[worker], self.at()));
            }
            Move::Approve => self.decide(Decision::Approve),
            Move::SendBack => self.decide(Decision::Reject),
            Move::Reassign => self.decide(Decision::Reassign(Edit::default())),
            Move::Cancel => self.decide(Decision::Cancel),
            Move::Stall => {
                self.now = self.now.plus(LEASE);
                self.was_given_up_on = true;
                self.record(self.task.reconsider(self.at()));
            }
        }
    }

    fn work(&mut self, worker: usize, changes: bool, ending: Ending, dies: bool) {
        let Some((mut entry, step)) = self.workers[worker].in_hand.take() else { return self.wake(worker) };
        if let Some(event) = self.take(worker, step, &mut entry, changes, ending)
            && !dies
        {
            self.think(worker, entry, event);
        }
    }

    fn wake(&mut self, worker: usize) {
        let saved = self.workers[worker].journal.as_ref().map(|saved| serde_json::from_str(saved).unwrap());
        let entry: Entry = saved.unwrap_or_else(|| Entry::new(self.task.id.clone()));
        if entry.phase == Phase::Idle && self.task.holder().is_none_or(|holder| holder != WORKERS[worker]) {
            let claim = Command::Claim { role: None, claim_id: ClaimId::generate() };
            self.record(self.task.apply(&claim, &self.caller(worker), None, self.at()).ok());
        }
        self.think(worker, entry, Event::Woken);
    }

    fn think(&mut self, worker: usize, mut entry: Entry, event: Event) {
        let step = next_step(&mut entry, event);
        let process = &mut self.workers[worker];
        if let Phase::Finished(report) = &entry.phase {
            assert!(process.owed.as_ref().is_none_or(|owed| report.key.starts_with(owed)), "a report was replaced");
            process.owed = Some(report.key.clone());
        } else {
            assert_eq!(process.owed, None, "a report was dropped, for {step:?}");
        }
        process.journal = (entry.phase != Phase::Idle).then(|| to_json(&entry));
        process.in_hand = Some((entry, step));
    }

    fn take(&mut self, worker: usize, step: Step, entry: &mut Entry, changes: bool, ending: Ending) -> Option<Event> {
        let can_write = self.task.mode == Mode::Write;
        let is_held =
            self.task.status == Status::Claimed && self.task.holder().is_some_and(|name| name == WORKERS[worker]);
        Some(match step {
            Step::Rest | Step::Forget => return None,
            Step::Read if is_held => {
                let changed_count = self.task.run.as_ref().map_or(0, |run| run.changed_count);
                let run = Run { changed_count, ..Run::default() }.into();
                Event::Read(Standing::Held {
                    claim_id: self.task.claim_id.clone()?,
                    run,
                    is_under_way: self.is_under_way,
                    can_write,
                })
            }
            Step::Read => Event::Read(if self.task.status.is_final() { Standing::Over } else { Standing::Elsewhere }),
            Step::Run => return self.run(worker, entry, changes, ending),
            Step::Salvage => self.ran(entry, Err(ErrorType::Interrupted)),
            Step::Upload => Event::Uploaded(Ok(FileId::generate())),
            Step::Deliver(report) if report.text.len() > SHORT_REPORT => {
                Event::Refused { code: Code::TooLarge, kept_in: "kept".into() }
            }
            Step::Deliver(report) => {
                assert!(!report.has_patch, "a report went ahead of its patch");
                assert!(!(report.is_release && entry.may_have_written), "a write job was given back as if unbegun");
                self.workers[worker].owed = None;
                if self.reports.insert(report.key.clone()) {
                    self.send(worker, entry, report.run, Some(report.text), report.is_release);
                }
                Event::Delivered
            }
        })
    }

    /// Does what `report_run` does, and says whether the claim stood.
    fn send(&mut self, worker: usize, entry: &Entry, run: Run, text: Option<String>, is_release: bool) -> bool {
        let is_final = text.is_some();
        let (mut update, text) = self.task.update_from_run(WORKERS[worker], run.clone(), text, is_release);
        update.claim_id = Some(entry.claim_id.to_string());
        let stood = self.record(self.task.apply(&Command::Update(update), &self.caller(worker), text, self.at()).ok());
        if !stood && is_final {
            self.record(self.task.keep_work(WORKERS[worker], &entry.claim_id, &run, self.at()));
        }
        stood
    }

    fn run(&mut self, worker: usize, entry: &mut Entry, changes: bool, ending: Ending) -> Option<Event> {
        let can_write = self.task.mode == Mode::Write;
        let was_under_way = self.is_under_way;
        if !self.send(worker, entry, Run { partial_execution_possible: can_write, ..entry.run.clone() }, None, false) {
            return Some(Event::NotBegun);
        }
        assert!(!was_under_way, "a dead worker's job ran again unasked");
        assert!(self.was_given_up_on || entry.run.changed_count == self.changes, "a run lacks earlier work");
        entry.may_have_written = can_write;
        entry.run.changed_count += usize::from(changes && can_write);
        self.changes = entry.run.changed_count;
        self.workers[worker].journal = Some(to_json(entry));
        entry.run.duration_ms = 1;
        Some(match ending {
            Ending::Answer => self.ran(entry, Ok(1)),
            Ending::LongAnswer => self.ran(entry, Ok(SHORT_REPORT + 1)),
            Ending::Failure => self.ran(entry, Err(ErrorType::BackendError)),
            Ending::OutOfQuota => self.ran(entry, Err(ErrorType::Quota)),
            Ending::Stopped => self.ran(entry, Err(ErrorType::Interrupted)),
            Ending::Death => return None,
        })
    }

    /// The outcome is the length of the answer, or the kind of failure.
    fn ran(&self, entry: &Entry, outcome: Result<usize, ErrorType>) -> Event {
        let report = entry.report(outcome.map(|length| "a".repeat(length)).map_err(|kind| Fault::new(kind, "")));
        Event::Ran(Report { has_patch: entry.run.changed_count > 0, ..report }.into())
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_report_or_work_is_lost_no_job_is_replayed_and_no_task_is_left_held(
        moves in moves(),
        mode in select(Mode::VARIANTS),
        is_for_a_role: bool,
    ) {
        let mut world = World::new(mode, is_for_a_role);
        for next in moves {
            world.play(next);
        }
        for step in 0..60 {
            world.work(step % 2, false, Ending::Answer, false);
        }
        let status = world.task.status;
        prop_assert!(!matches!(status, Status::Queued | Status::Claimed), "it is left {status}");
        prop_assert!(world.workers.iter().all(|process| process.owed.is_none() && process.journal.is_none()));
    }

    #[test]
    fn retries_end_and_never_repeat_an_attempt_that_changed_something(
        failures in prop::collection::vec(
            (select(ErrorType::VARIANTS), any::<bool>(), prop::option::of(0..200u64)),
            40,
        ),
        mode in select(Mode::VARIANTS),
    ) {
        let mut retries = Retries::default();
        let mut taken = Vec::new();
        for (kind, is_untouched, seconds) in failures {
            let fault = Fault { retry_after: seconds.map(Duration::from_secs), ..Fault::new(kind, "") };
            if let Some((retry, pause)) = retries.after(&fault, mode, is_untouched) {
                prop_assert_eq!(retry == Retry::Continue, !is_untouched);
                prop_assert!(retry != Retry::Continue || mode == Mode::Write);
                prop_assert!(pause <= Duration::from_mins(2));
                prop_assert!(!matches!(kind, ErrorType::Quota | ErrorType::Timeout | ErrorType::Interrupted));
                taken.push(retry);
            }
        }
        prop_assert!(taken.len() <= 4, "{taken:?}");
    }
}
