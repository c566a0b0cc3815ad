//! The page's flame graphs.

use crate::page::{Page, visit};
use rankfold_tests::Mpi;

/// The share of the graph's width that the widest box of a function has, and its red less its blue.
fn widest(page: &mut Page, function: &str) -> (f64, f64) {
    let script = format!(
        "{{ const boxes = [...document.querySelectorAll('#flame button')], width = it => it.getBoundingClientRect().width;
            const box = boxes.filter(it => it.textContent === {function:?}).sort((a, b) => width(b) - width(a))[0];
            const [red, , blue] = getComputedStyle(box).backgroundColor.match(/\\d+/g);
            [width(box) / width(boxes[0]), red - blue] }}"
    );
    serde_json::from_value(page.browser.evaluate(&script)).unwrap()
}

#[test]
fn widths_are_shares_of_time_and_a_finding_leads_to_its_excess() {
    let Some(mpi) = Mpi::any().filter(|mpi| mpi.tool("mpif90").is_some()) else { return };
    let job = mpi.job(2, mpi.compile("samples/wrapped.f90")).run();
    visit(&job.run_directory(), |page| {
        let report = job.report();
        let functions = report["functions"].as_array().unwrap();
        let whole: f64 = functions.iter().map(|row| row["self_seconds"].as_f64().unwrap()).sum();
        let chemistry =
            functions.iter().find(|row| row["function"] == "chemistry").unwrap()["total_seconds"].as_f64().unwrap();
        assert!((widest(page, "chemistry").0 - chemistry / whole).abs() < 0.005);
        assert_eq!(page.column("#functions-table", "Function")[0], "work");
        page.assert_says("#call-paths-table", "sums::global_sum at wrapped.f90");
        page.assert_says("#sampling-note", "of the stacks are cut");

        page.choose("#flame-choice", "Group of rank 0");
        assert!(widest(page, "MPI_Allreduce").0 > 0.3);

        page.press("#findings", "Show where");
        page.assert_says("#flame-legend", "More than a typical rank");
        let [(_, in_chemistry), (_, in_dynamics)] = ["chemistry", "dynamics"].map(|function| widest(page, function));
        assert!(in_chemistry > 60.0 && in_chemistry > in_dynamics + 30.0, "{in_chemistry} {in_dynamics}");

        page.press("#flame", "dynamics");
        assert_eq!(widest(page, "dynamics").0, 1.0);
        page.assert_says("#tooltip", "on a typical rank");
        page.browser.reload();
        assert_eq!(widest(page, "dynamics").0, 1.0);
        page.assert_says("#flame-legend", "More than a typical rank");
    });
}
