from django.contrib import admin
from django.urls import include, path

from store import views

urlpatterns = [
    path("", views.catalogue),
    path("products/<slug:slug>/", views.product),
    path("products/<slug:slug>/reviews/", views.add_review),
    path("reviews/<int:pk>/photo/", views.review_photo),
    path("reviews/<int:pk>/delete/", views.delete_review),
    path("cart/", views.cart),
    path("checkout/", views.checkout),
    path("orders/", views.orders),
    path("orders/<uuid:pk>/", views.order),
    path("orders/<uuid:pk>/cancel/", views.cancel),
    path("api/products/", views.api_products),
    path("api/products/<slug:slug>/stock/", views.api_stock),
    path("api/reports/", views.api_start_report),
    path("api/reports/<uuid:task>/", views.api_report),
    path("accounts/signup/", views.signup),
    path("accounts/", include("django.contrib.auth.urls")),
    path("admin/", admin.site.urls),
]
