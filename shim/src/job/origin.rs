//! Whose job this is: the user, the batch system's job and the tags.

use rankfold_archive::records::{BatchJob, Origin};
use rankfold_settings::{Settings, user_name};

pub fn of_process(settings: &Settings, ranks: u32) -> Origin {
    Origin { user: user_name(), batch: batch_job(|name| std::env::var(name).ok(), ranks), tags: settings.tags.clone() }
}

/// Slurm comes first, since it can imitate the others' variables, and Flux last, since it runs inside their jobs.
fn batch_job(variable: impl Fn(&str) -> Option<String>, ranks: u32) -> Option<BatchJob> {
    /// Slurm's own steps, such as a batch script's, have numbers near 2^32.
    const FIRST_SPECIAL_STEP: u32 = 1 << 31;
    let text = |name: &str| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let number = |name: &str| text(name)?.parse::<u32>().ok();
    let job = |scheduler: &str, id| BatchJob { scheduler: scheduler.to_owned(), id, ..BatchJob::default() };

    let slurm = text("SLURM_JOB_ID").or_else(|| text("SLURM_JOBID")).map(|id| BatchJob {
        step: number("SLURM_STEP_ID").filter(|step| *step < FIRST_SPECIAL_STEP).map(|step| step.to_string()),
        array: text("SLURM_ARRAY_JOB_ID").zip(text("SLURM_ARRAY_TASK_ID")).map(|(id, index)| format!("{id}_{index}")),
        // An `mpirun` may start many ranks within one of Slurm's tasks.
        cores_per_rank: number("SLURM_CPUS_PER_TASK")
            .filter(|cores| *cores > 0 && number("SLURM_NTASKS") == Some(ranks)),
        ..job("slurm", id)
    });
    // The id of a job in an array has its index already.
    let pbs = text("PBS_JOBID").map(|id| BatchJob { array: id.contains('[').then(|| id.clone()), ..job("pbs", id) });
    let lsf = text("LSB_JOBID").map(|id| BatchJob {
        array: number("LSB_JOBINDEX").filter(|index| *index > 0).map(|index| format!("{id}[{index}]")),
        ..job("lsf", id)
    });
    let flux = match (text("FLUX_ENCLOSING_ID"), text("FLUX_JOB_ID")) {
        (Some(id), step) => Some(BatchJob { step, ..job("flux", id) }),
        (None, id) => id.map(|id| job("flux", id)),
    };
    slurm.or(pbs).or(lsf).or(flux)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(variables: &str) -> Option<BatchJob> {
        let value = |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        batch_job(|name| value(name).map(str::to_owned), 8)
    }

    #[test]
    fn a_tasks_cores_are_a_ranks_only_where_each_rank_is_a_task() {
        let cores =
            |tasks| job(&format!("SLURM_JOB_ID=1 SLURM_CPUS_PER_TASK=4 SLURM_NTASKS={tasks}")).unwrap().cores_per_rank;
        assert_eq!([8, 2].map(cores), [Some(4), None]);
    }

    fn found(variables: &str) -> Option<String> {
        let BatchJob { scheduler, id, step, array, .. } = job(variables)?;
        Some([Some(scheduler), Some(id), step, array].map(|part| part.unwrap_or("-".to_owned())).join(" "))
    }

    #[test]
    fn each_batch_system_gives_its_id_without_the_step() {
        for (variables, expected) in [
            ("SLURM_JOB_ID=12 SLURM_STEP_ID=3 PBS_JOBID=12", "slurm 12 3 -"),
            ("SLURM_JOB_ID=12 SLURM_STEP_ID=4294967290 SLURM_ARRAY_JOB_ID=9 SLURM_ARRAY_TASK_ID=2", "slurm 12 - 9_2"),
            ("SLURM_JOB_ID= PBS_JOBID=77.head", "pbs 77.head - -"),
            ("PBS_JOBID=77[4].head", "pbs 77[4].head - 77[4].head"),
            ("LSB_JOBID=501 LSB_JOBINDEX=0", "lsf 501 - -"),
            ("LSB_JOBID=501 LSB_JOBINDEX=7 FLUX_JOB_ID=f2", "lsf 501 - 501[7]"),
            ("FLUX_JOB_ID=f2Ab", "flux f2Ab - -"),
            ("FLUX_ENCLOSING_ID=f9 FLUX_JOB_ID=f2", "flux f9 f2 -"),
        ] {
            assert_eq!(found(variables).as_deref(), Some(expected), "{variables}");
        }
        assert_eq!(found("HOME=/home/ada"), None);
    }
}
