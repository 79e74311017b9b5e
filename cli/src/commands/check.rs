//! `rankplan check`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Check {}

impl Check {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`check` is not built yet"))
    }
}
