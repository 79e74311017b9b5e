//! The flags that choose how a plan is written, and the writing.

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser};
use rankplan_core::launcher::{CpuIndex, Launcher, Settings};
use rankplan_core::plan::Plan;
use rankplan_core::{Result, Style};

use crate::output::{self, Destination, Format};
use crate::plan_flags::value;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Tables, JSON, or a launcher's file or command
    #[arg(long, default_value = "table", ignore_case = true, value_parser = formats())]
    format: String,

    /// How an ERF file numbers CPUs
    #[arg(long, value_name = "logical|physical", default_value_t, value_parser = value::<CpuIndex>)]
    cpu_index: CpuIndex,

    #[command(flatten)]
    destination: Destination,

    /// The program that the launcher's command starts [default: ./app]
    #[arg(last = true, value_name = "CMD")]
    program: Vec<String>,
}

fn formats() -> PossibleValuesParser {
    let tables = Format::value_variants().iter().filter_map(Format::to_possible_value);
    PossibleValuesParser::new(
        tables.chain(Launcher::all().iter().map(|launcher| PossibleValue::new(launcher.name()))),
    )
}

impl OutputFlags {
    pub fn write(&self, plan: &Plan) -> Result<()> {
        match Format::from_str(&self.format, true).map(Format::style) {
            Ok(Some(style)) => self.write_tables(plan, style),
            Ok(None) => self.destination.write(|out| plan.write_json(out)),
            Err(_) => self.write_launch(plan, Launcher::named(&self.format)?),
        }
    }

    fn write_tables(&self, plan: &Plan, style: Style) -> Result<()> {
        self.destination.write_text(&plan.report().render(style))
    }

    /// The file on standard output; the findings and what uses the file on standard error.
    fn write_launch(&self, plan: &Plan, launcher: Launcher) -> Result<()> {
        let mut settings = Settings::default();
        settings.cpu_index = self.cpu_index;
        settings.file_name = self.destination.path().map(|path| path.display().to_string());
        settings.program.clone_from(&self.program);
        let launch = launcher.express(plan, &settings)?;
        self.destination.write(|out| launch.write(out))?;

        output::findings(plan.findings().iter().chain(launch.findings()));
        launch.directives().iter().for_each(|directive| output::remark(directive));
        if launch.file_name().is_some() {
            output::remark(launch.command());
        }
        Ok(())
    }
}
