//! The stages of one way through the reverse dynamics.

use ssd_models::System;

/// One evaluation of the network, and the step that follows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stage {
    /// Where the step starts and ends.
    pub times: [f32; 2],
    /// The same for the categorical flows.
    pub class_times: [f32; 2],
    /// The same as levels of the diffusion. After the last one comes the clean structure.
    pub from: usize,
    pub to: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub stages: Vec<Stage>,

    /// Whether every state is kept.
    pub traced: bool,
}

impl Plan {
    /// From the prior to a structure.
    pub fn whole(system: &System, steps: usize) -> Self {
        if system.follows_path() {
            return Self::on_grid(system, &system.process.grid(steps));
        }
        let (diffusion, levels) = (&system.diffusion, system.diffusion.strided(steps));
        let stage = |(step, &from): (usize, &usize)| {
            let to = levels.get(step + 1).copied();
            let times = [diffusion.time_of(from), to.map_or(0.0, |to| diffusion.time_of(to))];
            Stage { times, class_times: times, from, to }
        };
        Self { stages: levels.iter().enumerate().map(stage).collect(), traced: false }
    }

    /// Along these falling times of an SSD path.
    pub fn on_grid(system: &System, grid: &[f32]) -> Self {
        let level = |t| system.diffusion.level_at(t);
        let stage = |&[t, next]: &[f32; 2]| Stage {
            times: [t, next],
            class_times: [t, next],
            from: level(t),
            to: (next > 0.0).then(|| level(next)),
        };
        Self { stages: grid.array_windows().map(stage).collect(), traced: false }
    }

    /// The same, after so many `steps` in which the coordinates rest and the classes catch up from their prior.
    pub fn after_classes(mut self, steps: usize) -> Self {
        let (first, entry) = (self.stages[0], self.stages[0].times[0]);
        let time = |step: usize| 1.0 - (1.0 - entry) * step as f32 / steps as f32;
        let resting = (0..steps).map(|step| Stage {
            times: [entry; 2],
            class_times: [time(step), time(step + 1)],
            ..first
        });
        self.stages.splice(..0, resting);
        self
    }

    pub fn traced(self) -> Self {
        Self { traced: true, ..self }
    }
}
