"""The JSON documents of GitHub's REST API, with every field that its description requires."""

MOMENT = "2026-01-01T00:00:00Z"

_USER_LINKS = (
    "avatar events followers following gists html organizations received_events repos starred "
    "subscriptions"
)
_REPOSITORY_LINKS = (
    "archive assignees blobs branches clone collaborators comments commits compare contents "
    "contributors deployments downloads events forks git git_commits git_refs git_tags hooks html "
    "issue_comment issue_events issues keys labels languages merges milestones notifications pulls "
    "releases ssh stargazers statuses subscribers subscription svn tags teams trees"
)
_PULL_LINKS = "comments commits diff html issue patch review_comment review_comments statuses"


def _each(names, value):
    return dict.fromkeys(names.split(), value)


def _resource(url, links=""):
    urls = {f"{name}_url": f"{url}/{name}" for name in links.split()}
    return {"id": 1, "node_id": "N_1", "url": url, **urls}


def _dated(url, links=""):
    return {**_resource(url, links), **_each("created_at updated_at", MOMENT)}


def user(server, login):
    return {
        **_resource(f"{server}/users/1", _USER_LINKS),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "gravatar_id": "",
        "site_admin": False,
    }


def profile(server, login):
    return {
        **user(server, login),
        **_each("bio blog company email hireable location name", None),
        **_each("followers following public_gists public_repos", 0),
        **_each("created_at updated_at", MOMENT),
    }


def repository(server, full_name):
    owner, name = full_name.split("/")
    return {
        **_dated(f"{server}/{full_name}", _REPOSITORY_LINKS),
        **_each("description homepage language license mirror_url pushed_at", None),
        **_each("archived disabled fork private", False),
        **_each("has_downloads has_issues has_pages has_projects has_wiki", False),
        **_each("forks forks_count open_issues open_issues_count size", 0),
        **_each("stargazers_count watchers watchers_count", 0),
        "name": name,
        "full_name": full_name,
        "owner": user(server, owner),
        "default_branch": "main",
    }


def _branch_tip(server, full_name, ref, sha):
    owner = full_name.partition("/")[0]
    return {
        "label": f"{owner}:{ref}",
        "ref": ref,
        "sha": sha,
        "repo": repository(server, full_name),
        "user": user(server, owner),
    }


def pull(server, full_name, state):
    url = f"{server}/{full_name}/pull/{state.number}"
    links = "comments commits html issue review_comment review_comments self statuses"
    return {
        **_dated(url, _PULL_LINKS),
        **_each("assignee auto_merge body closed_at milestone", None),
        **_each("merge_commit_sha mergeable merged_by", None),
        **_each("additions changed_files comments commits deletions review_comments", 0),
        **_each("locked maintainer_can_modify merged", False),
        "_links": _each(links, {"href": url}),
        "number": state.number,
        "state": state.state,
        "merged_at": MOMENT if state.merged_as else None,
        "title": "Change the agent",
        "labels": [],
        "author_association": "CONTRIBUTOR",
        "mergeable_state": "clean",
        "user": user(server, "octocat"),
        "head": _branch_tip(server, state.head_repository, state.head_ref, state.head_sha),
        "base": _branch_tip(server, full_name, state.base_ref, state.base_sha),
    }


def comment(server, full_name, state):
    url = f"{server}/{full_name}/pull/{state.number}"
    return {
        **_dated(url, "issue"),
        "id": state.id,
        "html_url": f"{url}#issuecomment-{state.id}",
        "body": state.body,
        "author_association": "NONE",
        "user": state.login and user(server, state.login),
    }


def status(server, sent, login):
    return {
        **_dated(f"{server}/statuses/1"),
        **_each("avatar_url description target_url", None),
        **sent,
        "creator": user(server, login),
    }
