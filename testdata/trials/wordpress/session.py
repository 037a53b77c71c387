from browser import Browser, pause, picture

guest, admin, author = Browser(), Browser(), Browser()
API = "/wp-json/wp/v2"
PASSWORD = "Auth0r-of-the-blog"


def log_in(browser, name, password):
    browser.submit("loginform", {"log": name, "pwd": password})
    browser.follow(has="Dashboard")
    browser.headers["X-WP-Nonce"] = browser.get("/wp-admin/admin-ajax.php?action=rest-nonce").text


guest.get("/", has="Hello world!")
guest.get("/hello-world/")
guest.get("/wp-includes/css/dashicons.min.css")
guest.get("/no-such-page/", 404)
guest.get("/wp-admin/", 302)
pause(2)

admin.get("/wp-login.php")
admin.submit("loginform", {"log": "admin", "pwd": "not-the-password"}, 200, has="login_error")
log_in(admin, "admin", "Adm1n-of-the-blog")
admin.get("/wp-admin/options-general.php")
admin.submit("options.php", {"blogdescription": "Leaves & water"})
admin.get("/wp-admin/user-new.php")
admin.submit("createuser", {"user_login": "author", "email": "author@example.com", "pass1": PASSWORD, "pass2": PASSWORD, "role": "author"})
admin.follow(has="author@example.com")
pause(1)

category = admin.post(f"{API}/categories", 201, json={"name": "Green tea"}).json()["id"]
tag = admin.post(f"{API}/tags", 201, json={"name": "brewing"}).json()["id"]
admin.post(f"{API}/tags", 400, json={"name": "brewing"})
image = admin.post(f"{API}/media", 201, files={"file": ("cup.png", picture(), "image/png")}).json()
assert guest.get(image["source_url"]).content == picture()
post = admin.post(f"{API}/posts", 201, json={
    "title": "Brewing sencha", "content": "<p>Steep 煎茶 for a minute.</p>", "status": "publish",
    "categories": [category], "tags": [tag], "featured_media": image["id"]}).json()["id"]
draft = admin.post(f"{API}/posts", 201, json={"title": "Matcha, unfinished", "content": "Whisk."}).json()["id"]
pause(2)
admin.post(f"{API}/posts/{post}", json={"content": "<p>Steep 煎茶 at 70 degrees.</p>"})
admin.get(f"{API}/posts/{post}/revisions", has="70 degrees")
admin.post(f"{API}/posts", 400, json={"title": "Odd", "status": "boiling"})
admin.get("/wp-admin/edit.php", has=["Brewing sencha", "Matcha, unfinished"])

guest.get("/brewing-sencha/", has="70 degrees")
guest.submit("commentform", {"author": "A reader", "email": "reader@example.com", "comment": ""}, 200, has="Please type your comment")
guest.get("/brewing-sencha/")
guest.submit("commentform", {"author": "A reader", "email": "reader@example.com", "comment": "Mine turned bitter."})
guest.follow(has="awaiting moderation")
pause(1)
admin.get("/wp-admin/edit-comments.php", has="Mine turned bitter.")
admin.get(f"{API}/comments/2?context=edit", has="python-requests")
admin.post(f"{API}/comments/2", json={"status": "approved"})
guest.get(f"{API}/comments?post={post}", has="Mine turned bitter.")
guest.get("/?s=degrees", has="Brewing sencha")
guest.get(f"{API}/search?search=degrees", has="Brewing sencha")
guest.get("/category/green-tea/", has="Brewing sencha")
guest.get("/feed/", has=["Brewing sencha", "<language>"])
guest.get(f"{API}/posts", lacks="Matcha")
guest.get(f"{API}/posts/{draft}", 401)
guest.post(f"{API}/posts", 401, json={"title": "Spam"})
pause(3)

author.get("/wp-login.php")
log_in(author, "author", PASSWORD)
author.post(f"{API}/posts", 201, json={"title": "Assam with milk", "status": "publish"})
author.send(403, "DELETE", f"{API}/posts/{post}")
author.get(f"{API}/settings", 403)
author.get("/wp-admin/options-general.php", 403)

admin.send(200, "DELETE", f"{API}/posts/{draft}", has='"status":"trash"')
admin.send(200, "DELETE", f"{API}/media/{image['id']}?force=true")
guest.get(image["source_url"], 404)
admin.get("/", has="Assam with milk")
admin.get(admin.find(r"""href=["']([^"']*action=logout[^"']*)""").replace("&#038;", "&").replace("&amp;", "&"), 302)
