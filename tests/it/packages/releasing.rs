//! The scripts that the release workflow runs.

use super::*;

#[test]
fn only_the_committed_version_on_its_own_tag_can_be_released() {
    let world = world();
    let check = |version: &str, git_ref: &str| {
        world.command(path("scripts/check-version")).args([version, git_ref]).run().code
    };
    assert_eq!(check(VERSION, &format!("refs/tags/v{VERSION}")), 0);
    assert_eq!([check(VERSION, "refs/heads/main"), check("99.0.0", "refs/tags/v99.0.0")], [1, 1]);
}

#[test]
fn a_licence_that_asks_for_more_than_a_notice_is_refused() {
    let script = "const { isAllowed } = await import(process.argv[1]);
                  console.log(process.argv.slice(2).map(isAllowed).join())";
    let world = world();
    let node = world.command("node").args(["--input-type=module", "-e", script]);
    let licences = ["GPL-3.0 OR MIT", "MIT AND GPL-3.0", "(MIT OR ISC) AND MPL-2.0", ""];
    let judged = node.arg(path("packaging/licences.mjs")).args(licences).run().ok();
    assert_eq!(judged.stdout, "true,false,false,false\n");
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn two_agents_talk_with_each_package_as_the_workflow_tries_it() {
    let Stranger { world, url, .. } = &Stranger::new().publish();
    let tried = world.command(path("scripts/try-packages")).args([VERSION, url]).run().ok();
    assert_has(tried.stdout, "npm: two agents talked\npypi: two agents talked\n");
}

#[test]
fn what_is_served_must_be_what_was_built_and_have_provenance() {
    let stranger = Stranger::new().publish();
    let verify = || {
        let node = stranger.world.command("node").arg(path("packaging/verify.mjs")).arg(&*PACKAGES);
        node.args([VERSION, REPOSITORY, &stranger.url]).run()
    };
    let files =
        fs::read_dir(&*PACKAGES).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let (wheel, tarballs): (Vec<_>, Vec<_>) = files.partition(|file| file.ends_with(".whl"));
    let attest = |user: Value, repository: &str| {
        let release = json!({ "dist": { "attestations": { "provenance": {} } }, "_npmUser": user });
        for name in tarballs.iter().map(|file| file.rsplit_once('-').unwrap().0) {
            stranger.change(name, json!({ "versions": { VERSION: release } }));
        }
        let provenance =
            json!({ "attestation_bundles": [{ "publisher": { "repository": repository } }] });
        stranger
            .change(&format!("integrity/crewline/{VERSION}/{}/provenance", wheel[0]), provenance);
    };
    let assert_fails = |causes: &[&str]| {
        let verified = verify();
        assert_eq!(verified.code, 1);
        causes.iter().for_each(|cause| assert_has(&verified.stdout, cause));
    };
    assert_fails(&["it has no provenance", "provenance answered 404"]);
    attest(json!({}), "someone/else");
    assert_fails(&["published with a token", "provenance is of another repository"]);
    attest(json!({ "trustedPublisher": {} }), "example/crewline");
    assert_eq!(verify().ok().stdout.matches(": ok\n").count(), 3);
    fs::remove_file(stranger.folder.join(&tarballs[0])).unwrap();
    fs::write(stranger.folder.join(&tarballs[0]), "other").unwrap();
    assert_fails(&["tgz: it is served with other bytes"]);
}
