//! The address and the history hold the view, and it fits small screens.

use super::{Browser, CONFIGS, PROBES, open};
use crate::common::repo;
use crate::large;
use asmcaps::Matrix;

fn shown(page: &mut Browser) -> [Vec<String>; 4] {
    [PROBES, CONFIGS, "#panel h2", "#panel p"].map(|selector| page.texts(selector))
}

#[test]
#[ignore = "needs chromium"]
fn each_step_survives_a_reload_and_back_undoes_it() {
    let mut page = open(&large(
        &["gfx942", "gfx950", "gfx1100"].map(String::from),
        100,
    ));
    let steps: [&dyn Fn(&mut Browser); 7] = [
        &|page| page.click("tr.subject th"),
        &|page| page.click("tr.probe td.supported"),
        &|page| page.click("tr.probe td.unsupported"),
        &|page| page.click("#close"),
        &|page| {
            ["g", "gfx", "gfx9"]
                .into_iter()
                .for_each(|text| page.fill("targets", text))
        },
        &|page| page.click("#fold"),
        &|page| {
            page.press("Tab Ctrl+End End Enter ArrowUp ArrowUp");
            assert_eq!(page.texts("#panel h2"), ["subject003.probe_0097"]);
        },
    ];
    let mut views = vec![shown(&mut page)];
    for step in steps {
        step(&mut page);
        let view = shown(&mut page);
        assert_ne!(views.last(), Some(&view));
        views.push(view);
    }
    let [.., title, verdict] = views.pop().unwrap();
    page.reload();
    assert_eq!(shown(&mut page)[2..], [title, verdict]);
    assert_eq!(
        page.texts("#cursor").len(),
        1,
        "the cell is scrolled into view"
    );
    for view in views.iter().rev() {
        page.travel("history.back()");
        // Only the lines in view are drawn, and the keys have scrolled one of these views.
        page.eval("scroller.scrollTop = 0, new Promise(requestAnimationFrame)");
        assert_eq!(shown(&mut page), *view);
    }
    for view in &views[1..4] {
        page.travel("history.forward()");
        page.reload();
        assert_eq!(shown(&mut page), *view);
    }
}

#[test]
#[ignore = "needs chromium"]
fn small_screens_show_whole_names_some_rows_and_a_panel() {
    let matrix = Matrix::load(repo("reports/matrix.json")).unwrap();
    let mut page = open(&matrix.only(["mfma.*", "ptx.mma.*"]).unwrap());
    let count = |page: &mut Browser, selector: &str, test: &str| {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        page.eval(&format!("{all}.filter(it => {test}).length"))
            .as_u64()
            .unwrap()
    };
    let is_on_top = "(({ x, y, width, height }) => it.contains(document.elementFromPoint(x + width / 2, y + height / 2)))(it.getBoundingClientRect())";
    for (width, height, rows) in [(390, 720, 10), (750, 342, 6)] {
        page.resize(width, height);
        for search in ["mfma.*", "ptx.mma.*"] {
            page.go(&[("q", search)]);
            assert!(
                count(&mut page, "tbody th", is_on_top) >= rows,
                "{width}: {search}"
            );
            assert!(
                count(&mut page, "thead b", is_on_top) >= 4,
                "{width}: {search}"
            );
            let is_cut = "it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 1";
            assert_eq!(
                count(&mut page, "tbody th div, thead b, html", is_cut),
                0,
                "{width}: {search}"
            );
        }
        page.click("tr.probe td");
        let size = page.eval("[panel.offsetWidth, panel.offsetHeight]");
        assert!(size[0].as_u64() >= Some(390) && size[1] == height, "{size}");
        page.click("#close");

        page.click("#more");
        assert_eq!(
            count(&mut page, "#controls :is(input, select)", is_on_top),
            5
        );
        page.click("#more");
    }
}
