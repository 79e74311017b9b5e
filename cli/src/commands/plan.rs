//! `rankplan plan`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Plan {}

impl Plan {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`plan` is not built yet"))
    }
}
