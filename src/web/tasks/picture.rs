//! A plan as a picture: stages of steps that can run side by side, each below all that it waits for.

use askama::Template;

use crate::{
    room::{StatusLine, StepView},
    web::show::*,
};

#[derive(Template)]
#[template(path = "parts/picture.html")]
pub struct Picture<'a> {
    stages: Vec<Vec<Node<'a>>>,
}

struct Node<'a> {
    number: usize,
    step: &'a StepView,
    standing: Option<&'a StatusLine>,
    /// The numbers of the steps that it waits for, unless those are simply all of the stage above.
    after: Vec<usize>,
}

impl Node<'_> {
    /// Its status, or what is wrong with it.
    fn class(&self) -> String {
        match &self.step.task {
            _ if self.standing.is_some_and(|standing| standing.is_abandoned) => "stalled".into(),
            Some(task) if task.is_blocked() => "blocked".into(),
            Some(_) | None => self.step.status.to_string(),
        }
    }

    fn state(&self) -> String {
        match (self.step.status, self.standing) {
            (Status::Queued, _) if self.class() == "blocked" => "blocked".into(),
            (Status::Claimed | Status::InReview, Some(standing)) => words::plain(&standing.state),
            (status, _) => words::status(&status).into(),
        }
    }

    fn agent(&self) -> &str {
        self.standing.and_then(|standing| standing.agent.as_deref()).unwrap_or(&self.step.assigned_to)
    }
}

/// For each step, the positions of those that it waits for.
fn waits(steps: &[StepView]) -> Vec<Vec<usize>> {
    let position = |key: &String| steps.iter().position(|step| step.key == *key);
    steps.iter().map(|step| step.depends_on.iter().filter_map(position).collect()).collect()
}

fn stages(waits: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut stages = Vec::new();
    let mut unplaced: Vec<usize> = (0..waits.len()).collect();
    while !unplaced.is_empty() {
        let is_ready = |step: &usize| waits[*step].iter().all(|other| !unplaced.contains(other));
        let mut stage: Vec<usize> = unplaced.iter().copied().filter(is_ready).collect();
        // Redacted keys are all alike, and so can look like a ring.
        if stage.is_empty() {
            stage.push(unplaced[0]);
        }
        unplaced.retain(|step| !stage.contains(step));
        stages.push(stage);
    }
    stages
}

impl<'a> Picture<'a> {
    pub fn new(steps: &'a [StepView], standings: &'a [StatusLine]) -> Self {
        let waits = waits(steps);
        let mut above = Vec::new();
        let mut picture = Self { stages: Vec::new() };
        for stage in stages(&waits) {
            let node = |at: &usize| {
                let follows_all = above.iter().all(|other| waits[*at].contains(other));
                Node {
                    number: at + 1,
                    step: &steps[*at],
                    standing: standings.iter().find(|standing| standing.id == steps[*at].id),
                    after: if follows_all { Vec::new() } else { waits[*at].iter().map(|other| other + 1).collect() },
                }
            };
            picture.stages.push(stage.iter().map(node).collect());
            above = stage;
        }
        picture
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_steps_share_a_stage_below_what_they_wait_for() {
        let waits = [vec![5], vec![5], vec![5], vec![5], vec![5], vec![], vec![0, 5]];
        assert_eq!(stages(&waits), [vec![5], vec![0, 1, 2, 3, 4], vec![6]]);
        assert_eq!(stages(&[vec![0], vec![0]]), [[0], [1]]);
    }
}
