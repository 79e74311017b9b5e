//! `rankplan transports`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Transports {}

impl Transports {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`transports` is not built yet"))
    }
}
