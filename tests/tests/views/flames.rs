//! The page's flame graphs.

use crate::page::Page;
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

fn choose(page: &mut Page, title: &str) {
    page.browser.evaluate(&format!(
        "{{ const choice = document.getElementById('flame-choice');
            choice.value = [...choice.options].find(it => it.text === {title:?}).value;
            choice.dispatchEvent(new Event('change')); }}"
    ));
}

#[test]
fn widths_are_shares_of_time_and_a_finding_leads_to_its_excess() {
    let Some(mpi) = Mpi::any().filter(|mpi| mpi.tool("mpif90").is_some()) else { return };
    let job = mpi.job(2, mpi.compile("samples/wrapped.f90")).run();
    let Some(mut page) = Page::of(&job.run_directory()) else { return };
    let report = job.report();
    let functions = report["functions"].as_array().unwrap();
    let whole: f64 = functions.iter().map(|row| row["self_seconds"].as_f64().unwrap()).sum();
    let chemistry =
        functions.iter().find(|row| row["function"] == "chemistry").unwrap()["total_seconds"].as_f64().unwrap();
    assert!((widest(&mut page, "chemistry").0 - chemistry / whole).abs() < 0.005);
    assert_eq!(page.column("#functions-table", "Function")[0], "work");
    page.assert_says("#call-paths-table", "sums::global_sum at wrapped.f90");
    page.assert_says("#sampling-note", "of the stacks are cut");

    choose(&mut page, "Group of rank 0");
    assert!(widest(&mut page, "MPI_Allreduce").0 > 0.3);

    page.press("#findings", "Show where");
    page.assert_says("#flame-legend", "More than a typical rank");
    let [(_, in_chemistry), (_, in_dynamics)] = ["chemistry", "dynamics"].map(|function| widest(&mut page, function));
    assert!(in_chemistry > 60.0 && in_chemistry > in_dynamics + 30.0, "{in_chemistry} {in_dynamics}");

    page.browser
        .evaluate("[...document.querySelectorAll('#flame button')].find(it => it.textContent === 'dynamics').click()");
    assert_eq!(widest(&mut page, "dynamics").0, 1.0);
    page.assert_says("#tooltip", "on a typical rank");
    page.assert_quiet();
}
