//! What holds however the worker's deaths, its jobs' outcomes and the owner's decisions fall.

use std::{collections::BTreeMap, time::Duration};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use strum::VariantArray;

use super::*;
use crate::{
    domain::{id::TaskId, jobs::run::Run, tasks::Mode, to_json},
    worker::backends::Fault,
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Ending {
    Answer,
    LongAnswer,
    Failure,
    Stopped,
    Death,
}

#[derive(Debug, Clone, Copy)]
enum Move {
    /// The worker takes its next step. If that is a run, it goes like this.
    Work {
        changes: bool,
        ending: Ending,
    },
    /// The room gets the worker's next call, and the worker dies before the reply.
    DieInCall,
    Die,
    Approve,
    SendBack,
    Reassign,
    Cancel,
    Stall,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    use Ending::*;
    let ending = select(vec![Answer, Answer, LongAnswer, Failure, Stopped, Death]);
    let one = prop_oneof![
        30 => (any::<bool>(), ending).prop_map(|(changes, ending)| Move::Work { changes, ending }),
        6 => select(vec![Move::DieInCall, Move::Die]),
        9 => select(vec![Move::SendBack, Move::Reassign, Move::Stall]),
        1 => select(vec![Move::Approve, Move::Cancel]),
    ];
    prop::collection::vec(one, 1..150)
}

/// One task in a room, and the worker that it is for.
struct World {
    can_write: bool,
    status: Status,
    is_stalled: bool,
    claim_id: Option<ClaimId>,
    run: Run,
    /// The room's first reply to each idempotency key.
    claims: BTreeMap<String, ClaimId>,
    reports: BTreeMap<String, Status>,

    journal: Option<String>,
    /// What the worker has in memory.
    in_hand: Option<(Entry, Step)>,
    keys: u32,

    changes: usize,
    /// The key of a report that is written and has not reached the room.
    owed: Option<String>,
}

impl World {
    fn new(can_write: bool) -> Self {
        Self {
            can_write,
            status: Status::Queued,
            is_stalled: false,
            claim_id: None,
            run: Run::default(),
            claims: BTreeMap::new(),
            reports: BTreeMap::new(),
            journal: None,
            in_hand: None,
            keys: 0,
            changes: 0,
            owed: None,
        }
    }

    fn key(&mut self) -> String {
        self.keys += 1;
        self.keys.to_string()
    }

    fn enter(&mut self, status: Status) {
        self.status = status;
        self.is_stalled = false;
        if matches!(status, Status::Queued | Status::Failed | Status::Cancelled) {
            self.claim_id = None;
        }
    }

    fn is_on_offer(&self) -> bool {
        self.status == Status::Queued || self.is_stalled
    }

    fn is_held(&self, entry: &Entry) -> bool {
        self.status == Status::Claimed && self.claim_id.as_ref() == Some(&entry.claim_id)
    }

    fn play(&mut self, next: Move) {
        match (next, self.status) {
            (Move::Work { changes, ending }, _) => self.work(changes, ending, false),
            (Move::DieInCall, _) => self.work(false, Ending::Death, true),
            (Move::Die, _) => self.in_hand = None,
            (Move::Approve, Status::ApprovalRequired) => self.enter(Status::Completed),
            (Move::SendBack, Status::ApprovalRequired) => self.enter(Status::Claimed),
            (Move::Reassign, Status::Claimed | Status::Failed) => self.enter(Status::Queued),
            (Move::Cancel, status) if !status.is_final() => self.enter(Status::Cancelled),
            (Move::Stall, Status::Claimed) => self.is_stalled = true,
            (Move::Approve | Move::SendBack | Move::Reassign | Move::Cancel | Move::Stall, _) => {}
        }
    }

    fn work(&mut self, changes: bool, ending: Ending, dies: bool) {
        let Some((mut entry, step)) = self.in_hand.take() else { return self.wake() };
        if let Some(event) = self.take(step, &mut entry, changes, ending)
            && !dies
        {
            self.decide(entry, event);
        }
    }

    fn wake(&mut self) {
        let entry = self.journal.as_ref().map(|saved| serde_json::from_str(saved).unwrap());
        if self.is_on_offer() {
            let offer = Event::Offered { key: self.key(), is_takeover: self.is_stalled };
            self.decide(entry.unwrap_or_else(|| Entry::new(TaskId::generate())), offer);
        } else if let Some(entry) = entry {
            self.decide(entry, Event::Woken);
        }
    }

    fn decide(&mut self, mut entry: Entry, event: Event) {
        let step = next_step(&mut entry, event);
        if let Step::Deliver(report) = &step {
            assert!(self.owed.as_ref().is_none_or(|owed| report.key.starts_with(owed)), "a report was replaced");
            self.owed = Some(report.key.clone());
        } else {
            assert_eq!(self.owed, None, "a report was dropped, for {step:?}");
        }
        self.journal = (step != Step::Forget).then(|| to_json(&entry));
        self.in_hand = Some((entry, step));
    }

    fn take(&mut self, step: Step, entry: &mut Entry, changes: bool, ending: Ending) -> Option<Event> {
        Some(match step {
            Step::Rest | Step::Forget => return None,
            Step::Claim { key } => self.claim(key),
            Step::Read => Event::Read(Standing {
                is_covered: false,
                status: self.status,
                is_ours: self.status == Status::Claimed,
                can_write: self.can_write,
                has_begun: self.run.has_begun(),
                has_changes: self.run.changed_count > 0,
            }),
            Step::Run(_) if !self.is_held(entry) => Event::ClaimRefused,
            Step::Run(aim) => return self.run(aim, entry, changes, ending),
            Step::Abandon => self.ran(entry, Some(ErrorType::Interrupted), 1),
            Step::Deliver(report) => self.deliver(entry, *report),
            Step::Release(_) => {
                assert!(!self.can_write, "a write job was given back as if it had not begun");
                if self.is_held(entry) {
                    self.enter(Status::Queued);
                }
                Event::Released
            }
        })
    }

    fn claim(&mut self, key: String) -> Event {
        if !self.claims.contains_key(&key) && self.is_on_offer() {
            self.enter(Status::Claimed);
            self.claim_id = Some(format!("claim-{key}").into());
            self.claims.insert(key.clone(), format!("claim-{key}").into());
        }
        self.claims.get(&key).map_or(Event::ClaimRefused, |id| Event::Claimed { claim_id: id.clone() })
    }

    fn run(&mut self, aim: Aim, entry: &mut Entry, changes: bool, ending: Ending) -> Option<Event> {
        assert!(!(self.can_write && aim == Aim::Whole && self.changes > 0), "a write job was replayed");
        assert!(!(self.can_write && entry.phase == Phase::Running), "a dead worker's write job ran unasked");
        self.enter(Status::Claimed);
        self.run.error_type = None;
        self.run.partial_execution_possible = self.can_write;
        entry.phase = Phase::Running;
        if changes {
            self.changes += 1;
            entry.changed.get_or_insert_default().insert(self.changes.to_string());
        }
        self.journal = Some(to_json(entry));
        Some(match ending {
            Ending::Answer => self.ran(entry, None, 1),
            Ending::LongAnswer => self.ran(entry, None, SHORT_REPORT + 1),
            Ending::Failure => self.ran(entry, Some(ErrorType::BackendError), 1),
            Ending::Stopped => self.ran(entry, Some(ErrorType::Interrupted), 1),
            Ending::Death => return None,
        })
    }

    fn ran(&mut self, entry: &Entry, error_type: Option<ErrorType>, length: usize) -> Event {
        let changed_count = entry.changed.iter().flatten().count().max(self.run.changed_count);
        let run = Run { error_type, changed_count, ..Run::default() };
        let report = Report { version: None, key: self.key(), run, text: "a".repeat(length) };
        Event::Ran { report: report.into(), can_write: self.can_write }
    }

    fn deliver(&mut self, entry: &Entry, report: Report) -> Event {
        if report.text.len() > SHORT_REPORT {
            return Event::Refused { code: Code::TooLarge, kept_in: "kept".into() };
        }
        self.owed = None;
        if !self.reports.contains_key(&report.key) && self.is_held(entry) {
            self.enter(if report.run.error_type.is_some() { Status::Failed } else { Status::ApprovalRequired });
            self.run = report.run;
            self.reports.insert(report.key.clone(), self.status);
        }
        self.reports.get(&report.key).map_or(Event::TooLate, |status| Event::Accepted(*status))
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
    fn no_report_is_lost_no_write_is_replayed_and_no_task_is_left_held(moves in moves(), can_write: bool) {
        let mut world = World::new(can_write);
        for next in moves {
            world.play(next);
        }
        for _ in 0..25 {
            world.work(false, Ending::Answer, false);
        }
        prop_assert!(!matches!(world.status, Status::Queued | Status::Claimed), "it is left {}", world.status);
        prop_assert_eq!(world.owed, None);
        prop_assert!(!world.status.is_final() || world.journal.is_none(), "a final task stays in the journal");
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
