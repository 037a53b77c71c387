from celery import shared_task
from django.db.models import Sum

from .models import Order


@shared_task
def send_receipt(order_id):
    order = Order.objects.get(pk=order_id)
    order.customer.email_user("Your order", f"We will send {order.pk} to {order.address}.")


@shared_task
def sales_report():
    return {"sales": str(Order.objects.filter(status="placed").aggregate(sum=Sum("total"))["sum"])}
