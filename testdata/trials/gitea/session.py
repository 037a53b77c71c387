from base64 import b64encode

from browser import Browser, pause, picture

guest, owner, member = Browser(), Browser(), Browser()
REPO, API = "/owner/recipes", "/api/v1/repos/owner/recipes"
PASSWORD = "Memb3r-of-the-forge"


def post(browser, url, status=200, files=None, **fields):
    """Posts as the page's scripts do."""
    return browser.post(url, status, data=fields, files=files, headers={"X-Csrf-Token": browser.cookies["_csrf"]})


guest.get("/", has="House recipes")
guest.get("/assets/img/logo.svg")
guest.get("/user/settings", 303)
owner.get("/user/login")
owner.submit("/user/login", {"user_name": "owner", "password": "not-the-password"}, 200, has="incorrect")
owner.submit("/user/login", {"user_name": "owner", "password": "0wner-of-the-forge"}, 303)
owner.follow()
pause(1)

owner.get("/repo/create")
owner.submit("/repo/create", {"uid": 1, "repo_name": "recipes", "description": "How we brew", "auto_init": "on", "readme": "Default"}, 303)
owner.follow(has="README.md")
token = Browser(auth=("owner", "0wner-of-the-forge")).post("/api/v1/users/owner/tokens", 201, json={"name": "scripts", "scopes": ["all"]}).json()["sha1"]
api = Browser({"Authorization": "token " + token})
api.get("/api/v1/user", has='"login":"owner"')
api.get(API, has='"enable_time_tracker":true')
api.get(f"{API}/subscribers", has='"login":"owner"')
api.post("/api/v1/user/repos", 409, json={"name": "recipes"})
api.post("/api/v1/user/repos", 201, json={"name": "accounts", "private": True})
api.post(f"{API}/contents/sencha.md", 201, json={"content": b64encode("Steep 煎茶 for a minute.\n".encode()).decode(), "message": "Add sencha"})
pause(2)
owner.get(f"{REPO}/src/branch/main/sencha.md", has="Steep 煎茶")
guest.get(f"{REPO}/raw/branch/main/sencha.md", has="Steep 煎茶")
owner.get(f"{REPO}/commits/branch/main", has="Add sencha")
api.post(f"{API}/branches", 201, json={"new_branch_name": "autumn"})
api.get(f"{API}/branches", has="autumn")
pause(1)

label = api.post(f"{API}/labels", 201, json={"name": "bug", "color": "#ee0701"}).json()["id"]
milestone = api.post(f"{API}/milestones", 201, json={"title": "1.0"}).json()["id"]
owner.get(f"{REPO}/issues/new")
attachment = post(owner, f"{REPO}/issues/attachments", files={"file": ("leak.png", picture(), "image/png")}).json()["uuid"]
post(owner, f"{REPO}/issues/attachments", 400, files={"file": ("leak.sh", b"echo drip\n")})
owner.submit("new-issue", {"title": "The kettle leaks", "content": "It **drips**.", "files": attachment}, 200)
owner.get(f"{REPO}/issues/1", has=["<strong>drips</strong>", "leak.png"])
assert guest.get(f"/attachments/{attachment}").content == picture()
api.post(f"{API}/issues", 201, json={"title": "A puddle by the till", "labels": [label], "milestone": milestone})
api.post(f"{API}/issues", 422, json={"body": "No title"})
api.send(201, "PATCH", f"{API}/issues/2", json={"state": "closed"})
api.get(f"{API}/issues?state=all", has=["kettle", "puddle"])
pause(3)

member.get("/user/sign_up")
member.submit("/user/sign_up", {"user_name": "member", "email": "member@example.com", "password": PASSWORD, "retype": PASSWORD}, 303)
member.get(f"{REPO}/issues/1")
member.submit("comment-form", {"content": "Mine too, @owner."}, 200)
post(member, f"{REPO}/action/star")
member.get(f"{REPO}/settings", 404)
member.get("/owner/accounts", 404)
member.get("/org/create", 500)
member.get("/-/admin", 403)
pause(2)

owner.get(f"{REPO}/issues?q=kettle", has="The kettle leaks")
owner.get("/notifications", has="The kettle leaks")
guest.get("/explore/repos?q=rec", has="How we brew")
guest.get("/api/v1/repos/search?q=rec", has="How we brew")
guest.get("/api/v1/user", 401)
api.get(f"{API}/issues/1/comments", has="Mine too")
api.send(204, "DELETE", f"{API}/issues/2")
api.get(f"{API}/issues/2", 404)
api.send(204, "DELETE", "/api/v1/repos/owner/accounts")
post(owner, "/user/logout")
