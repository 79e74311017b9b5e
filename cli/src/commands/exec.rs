//! `rankplan exec`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Exec {}

impl Exec {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`exec` is not built yet"))
    }
}
