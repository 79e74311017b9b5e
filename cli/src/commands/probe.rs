//! `rankplan probe`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Probe {}

impl Probe {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`probe` is not built yet"))
    }
}
