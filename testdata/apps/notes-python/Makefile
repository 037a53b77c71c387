run:
	/usr/bin/python3 app.py
