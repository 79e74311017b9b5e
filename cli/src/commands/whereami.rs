//! `rankplan whereami`.

use rankplan_core::Result;

use super::Outcome;
use crate::output::Destination;
use crate::{affinity, live};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  srun rankplan whereami | rankplan verify --plan job.json -")]
pub struct Whereami {}

impl Whereami {
    pub fn run(self) -> Result<Outcome> {
        let observation = live::worker()?.observation(affinity::memory_nodes().ok());
        // The line goes out in one write, so that those of other ranks cannot cut into it.
        Destination::default().write_text(&(observation.to_json() + "\n"))?;
        Ok(Outcome::Done)
    }
}
