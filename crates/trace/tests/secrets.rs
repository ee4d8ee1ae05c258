use gputime_trace::{line_without_secrets, without_secrets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Words are separated by `¦`.
fn shown(words: &str) -> String {
    without_secrets(&Vec::from_iter(words.split('¦').map(String::from))).join("¦")
}

#[test]
fn secrets_are_hidden_and_the_rest_is_kept() {
    for words in [
        "serve¦--api-key¦§¦--port¦80",
        "serve¦--token=§¦-password¦§¦--wandb.apiKey=§¦--hf_token¦§¦--clientSecret¦§",
        "env¦HF_TOKEN=§¦PGPASSWORD=§¦AWS_SECRET_ACCESS_KEY=§¦API_KEY_2=§¦python¦train.py",
        "docker¦run¦-e¦DB_PASS=§¦--env=OPENAI_API_KEY=§¦image",
        "train¦--db=postgres://me:§@host/db¦https://§@github.com/a/b@main",
        "fetch¦https://host/file?access_token=§&page=2",
        "curl¦-H¦Authorization: Bearer §",
        "run¦--config¦{\"api_key\": §, \"steps\": 3}",
        "sh¦-c¦HF_TOKEN=§ python train.py --api-key § --lr 3; echo --token=§|cat",
        "bash¦-lc¦serve --secret \\\n  § '--password=§' next",
    ] {
        let expected = words.replace('§', "***").replace("***,", "***");
        assert_eq!(shown(&words.replace('§', "hunter2")), expected);
    }
}

#[test]
fn a_value_is_hidden_to_its_end() {
    for words in [
        "--password¦-one two",
        "--password=one two;three",
        "env¦PASSWORD=one two",
        "--env=PASSWORD=one two",
        "sh¦-c¦a --token 'one two' b",
        "sh¦-c¦TOKEN=\"one \\\" two\"three b",
        "sh¦-c¦TOKEN=one\\ two b",
        "sh¦-c¦a \"--token\" \"one two\"",
        "sh¦-c¦sh -c \"a --token \\\"one two\\\"\"",
        "sh¦-c¦sh -c 'TOKEN=\"one two\" a'",
        "sh¦-c¦sh -c 'a --lr 1' && KEY='one two' b",
        "python¦-c¦login(token = 'one two'); run(['x', '--api-key', 'three'])",
        "redis://:one@two@host",
    ] {
        let shown = shown(words);
        assert!(!["one", "two", "three"].iter().any(|part| shown.contains(part)), "{shown}");
    }
}

#[test]
fn other_options_stay() {
    for words in [
        "llm¦--max-tokens¦50¦--max_new_tokens=9¦--tokenizer¦gpt2¦--num-key-value-heads¦8",
        "llm¦--token-file¦/run/t¦--keyframes¦3¦--render-pass¦2¦--use-auth-token¦--fast",
        "sh¦-c¦TOKEN= play https://host:80/a@b the key to it",
    ] {
        assert_eq!(shown(words), words);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if std::env::var_os("GPUTIME_TEST_FULL").is_some() { 200_000 } else { 2000 },
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_taken_and_a_later_secret_is_still_hidden(
        parts in prop::collection::vec(prop::sample::select(&[
            "--token", "KEY", "=", ":", "://", "@", "/", "'", "\"", "\\", " ", "\n", "é", "影", ",",
            "Bearer ", "-c", "x", ";",
        ][..]), 0..12),
    ) {
        let text = parts.concat();
        line_without_secrets(&text);
        let shown = without_secrets(&[text, "--api-key".into(), "hunter2".into()]);
        prop_assert_eq!(&shown[2], "***");
    }
}
