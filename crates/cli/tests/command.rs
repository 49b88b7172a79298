//! End-to-end tests of the built command.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const IRIS: &str = include_str!("../../../examples/data/iris.csv");
const SHORT_FIT: &str = "fit iris.csv --target species --max-iter 3";

/// A temporary working directory that contains `iris.csv`.
struct WorkingDirectory(TempDir);

impl WorkingDirectory {
    fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write("iris.csv", IRIS);
        directory
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ketlearn"));
        command.current_dir(self.0.path()).args(line.split(' '));
        command
    }

    fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn run_json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    fn assert_fails(&self, line: &str, status: i32, message: &str) {
        let output = self.command(line).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(stderr.contains(message), "{line}: {stderr}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{line}");
    }
}

#[test]
fn a_model_is_fitted_saved_and_applied_to_columns_in_another_order() {
    let directory = WorkingDirectory::new();
    let report = directory.run_json("fit iris.csv --target species --output model");
    assert!(report["test_score"].as_f64().unwrap() > 0.9);
    assert_eq!((&report["train_rows"], &report["test_rows"]), (&112.into(), &38.into()));
    assert_eq!(report["resources"]["prediction"]["qubits"], 4);

    directory.write(
        "new.csv",
        "petal_width,note,petal_length,sepal_width,sepal_length\n0.2,x,1.4,3.5,5.1\n2.3,y,6,,7\n",
    );
    assert_eq!(directory.run("predict model new.csv"), "species\nsetosa\nvirginica\n");
    directory.run("predict model new.csv --probabilities --output out.csv");
    assert!(
        directory.read("out.csv").starts_with(b"species,p(setosa),p(versicolor),p(virginica)\nsetosa,0.9")
    );
}

#[test]
fn the_report_has_the_score_the_time_and_the_resources() {
    let report = WorkingDirectory::new().run(SHORT_FIT);
    assert!(
        ["test accuracy", "fit time", "4 qubits", "circuit runs"].iter().all(|part| report.contains(part))
    );
}

#[test]
fn a_numeric_target_is_regressed() {
    let report =
        WorkingDirectory::new().run_json("fit iris.csv --target Petal_Width --penalty 0.001 --max-iter 100");
    assert_eq!(report["metric"], "r2");
    assert!(report["test_score"].as_f64().unwrap() > 0.9);
    assert_eq!(report["notes"][0], "encoded as categories: \"species\"");
}

#[test]
fn kernel_models_fit_classes_and_numbers_and_predict_from_their_files() {
    let directory = WorkingDirectory::new();
    for model in ["qsvc", "projected"] {
        for (target, kind, min_score) in
            [("species", "QuantumSVC", 0.9), ("petal_width", "QuantumKernelRidge", 0.85)]
        {
            let report =
                directory.run_json(&format!("fit iris.csv --target {target} --model {model} --output model"));
            assert_eq!(report["model"], kind);
            assert!(report["test_score"].as_f64().unwrap() > min_score, "{model}: {report}");
            let predictions = directory.run("predict model iris.csv");
            assert!(predictions.starts_with(target) && predictions.lines().count() == 151);
        }
    }
}

#[test]
fn every_supervised_estimator_is_offered() {
    let directory = WorkingDirectory::new();
    for estimator in ketlearn::Model::list_supervised() {
        let is_regressor = ["VariationalRegressor", "QuantumKernelRidge"].contains(&estimator.name);
        let (name, target) = (estimator.name, if is_regressor { "petal_width" } else { "species" });
        let report = directory
            .run_json(&format!("fit iris.csv --target {target} --model {name} --no-baseline -o model"));
        assert_eq!(report["model"], name);
        assert!(report["test_score"].as_f64().unwrap() > 0.5, "{report}");
        assert_eq!(directory.run("predict model iris.csv").lines().count(), 151);
    }
    let report = directory
        .run_json("fit iris.csv --target species --model QuantumKNeighborsClassifier --param n_neighbors=1");
    assert_eq!(report["train_score"], 1.0);
}

#[test]
fn baseline_is_independent_of_the_model_and_optional() {
    let directory = WorkingDirectory::new();
    for target in ["species", "petal_width"] {
        let [variational, kernel] = ["--max-iter 3", "--model qsvc --bandwidth 1"]
            .map(|options| directory.run_json(&format!("fit iris.csv --target {target} {options}")));
        assert!(variational["baseline_score"].as_f64().unwrap() > 0.9);
        assert_eq!(variational["baseline_score"], kernel["baseline_score"]);
        assert_eq!(variational["baseline_rows"], variational["train_rows"]);
    }
    assert!(directory.run(SHORT_FIT).contains("by a classical RBF model on the same split"));
    for option in ["--no-baseline", "--test-size 0"] {
        assert_eq!(directory.run_json(&format!("{SHORT_FIT} {option}"))["baseline_score"], Value::Null);
    }
}

#[test]
fn variational_options_reach_the_model() {
    let directory = WorkingDirectory::new();
    let cost = |options: &str, key: &str| {
        directory.run_json(&format!("{SHORT_FIT} --no-baseline {options}"))["resources"]["fit"][key].clone()
    };
    assert_eq!(cost("--no-entangle", "cx_gates"), 0);
    assert_eq!(cost("--architecture dressed --n-layers 1", "one_qubit_gates"), 12);
    assert_eq!(cost("--optimizer spsa --batch-size 10 --shots 7", "shots"), 3 * 2 * 10 * 7);
    assert_eq!(
        cost("--optimizer spsa --early-stopping --validation-fraction 0.5", "circuit_runs"),
        3 * 3 * 56
    );
}

#[test]
fn messy_file_gives_the_same_predictions_as_the_clean_one() {
    let directory = WorkingDirectory::new();
    let predictions = || {
        directory.run(&format!("{SHORT_FIT} --output model"));
        directory.run("predict model clean.csv --probabilities")
    };
    directory.write("clean.csv", IRIS);
    let expected = predictions();
    let index = std::iter::once(String::new()).chain((0..).map(|row| row.to_string()));
    let rows: String = index.zip(IRIS.lines()).map(|(index, line)| format!("{index},{line}\r\n")).collect();
    directory.write("iris.csv", format!("\u{feff}{rows}150,1,1,1,1,NA").replace(',', "; ").replace('.', ","));
    assert_eq!(predictions(), expected);
}

#[test]
fn mistyped_label_is_reported() {
    let directory = WorkingDirectory::new();
    directory.write("iris.csv", IRIS.replacen("setosa", "Setosa", 1));
    let expected =
        ["classes with one row: \"Setosa\"", "classes spelled almost alike: \"Setosa\", \"setosa\""];
    assert_eq!(directory.run_json(SHORT_FIT)["notes"], Value::from(expected.to_vec()));
}

#[test]
fn labels_stay_text_in_a_spreadsheet() {
    let directory = WorkingDirectory::new();
    directory.write("odd.csv", format!("x,@y\n{}", "0,=cmd\n5,-1\n10,\"a,b\"\n".repeat(10)));
    directory.run("fit odd.csv --target @y --max-iter 60 --output model");
    assert!(directory.run("predict model odd.csv").starts_with("'@y\n'=cmd\n-1\n\"a,b\"\n"));
}

#[test]
fn bad_input_fails_with_its_cause_and_writes_nothing() {
    let directory = WorkingDirectory::new();
    directory.run(&format!("{SHORT_FIT} --output model"));
    directory.write("cut", &directory.read("model")[..900]);
    directory.write("one.csv", "x,y\n1,a\n2,a\n3,a\n");
    directory.write("stray.csv", IRIS.replacen("4.9", "about 5", 1));
    for (line, status, message) in [
        ("fit iris.csv --target kind", 1, "no column \"kind\"; the columns are \"sepal_length\""),
        ("fit one.csv --target y", 1, "one class"),
        ("fit stray.csv --target species", 1, "stray.csv: line 3, column \"sepal_length\": \"about 5\""),
        ("fit absent.csv --target y", 1, "cannot read absent.csv"),
        ("fit iris.csv --target species --test-size 1", 1, "less than 1; got 1"),
        ("fit iris.csv --target species --n-qubits 99", 1, "from 1 to 30"),
        (
            "fit iris.csv --target species --model qsvc --n-layers 2",
            1,
            "n_layers cannot be combined with --model qsvc",
        ),
        (
            "fit iris.csv --target species --bandwidth 2",
            1,
            "bandwidth cannot be combined with --model variational",
        ),
        ("fit iris.csv --target species --optimizer lbfgs --shots 9", 1, "cannot be combined with shots=9"),
        ("fit iris.csv --target species --param depth=3", 1, "whose hyperparameters are architecture, "),
        ("fit iris.csv --target species --param n_layers=many", 1, "invalid hyperparameters"),
        ("fit iris.csv --target species --model Perceptron --device reference", 1, "runs only on the CPU"),
        ("fit iris.csv --target species --tol 0.1", 2, "--early-stopping"),
        ("fit iris.csv --target specis", 1, "did you mean \"species\"?"),
        ("fit iris.csv --taget species", 2, "similar argument exists: '--target'"),
        ("fitt iris.csv", 2, "similar subcommand exists: 'fit'"),
        ("fit iris.csv", 2, "--target"),
        ("predict cut iris.csv", 1, "cut: not a usable ketlearn model file"),
        ("predict model one.csv", 1, "one.csv: there is no column \"sepal_length\""),
    ] {
        directory.assert_fails(&format!("{line} --output out"), status, message);
        assert!(!directory.0.path().join("out").exists());
    }
}

#[test]
fn no_output_replaces_an_input() {
    let directory = WorkingDirectory::new();
    directory.run(&format!("{SHORT_FIT} --output model"));
    fs::hard_link(directory.0.path().join("iris.csv"), directory.0.path().join("link.csv")).unwrap();
    directory.assert_fails(&format!("{SHORT_FIT} --output ./iris.csv"), 1, "an input");
    directory.assert_fails("predict model iris.csv --output link.csv", 1, "an input");
    directory.assert_fails("predict model iris.csv --output model", 1, "an input");
    assert_eq!(directory.read("iris.csv"), IRIS.as_bytes());
}

#[test]
fn closed_pipe_exits_without_an_error() {
    let directory = WorkingDirectory::new();
    directory.run(&format!("{SHORT_FIT} --output model"));
    let mut command = directory.command("predict model -");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(IRIS.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn file_without_header_is_read_with_a_note() {
    let directory = WorkingDirectory::new();
    directory.write("bare.csv", IRIS.split_once('\n').unwrap().1);
    let [named, bare] =
        [SHORT_FIT, "fit bare.csv --target 4 --max-iter 3"].map(|line| directory.run_json(line));
    assert_eq!(named["train_score"], bare["train_score"]);
    assert_eq!(bare["notes"][0], "found no header, so the columns are named 0 to 4");
}

#[test]
fn every_subcommand_has_examples_and_completions() {
    let directory = WorkingDirectory::new();
    let (help, script) = (directory.run("--help"), directory.run("completions bash"));
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = Vec::from_iter(
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help"),
    );
    assert!(names.contains(&"compare"));
    for name in names {
        assert!(directory.run(&format!("{name} --help")).split_once("Examples:").unwrap().1.contains(name));
        assert!(script.contains(&format!("ketlearn,{name})")));
    }
}
