from django.contrib import admin

from .models import Order, Product

admin.site.register(Product, list_display=["name", "price", "stock"], list_filter=["category"], search_fields=["name"])
admin.site.register(Order, list_display=["id", "customer", "total", "status", "created"])
