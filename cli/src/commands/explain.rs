//! `rankplan explain`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Explain {}

impl Explain {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`explain` is not built yet"))
    }
}
